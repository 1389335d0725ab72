"""From a plate, its light and the options to the finished panorama."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..gan.extrapolate import Conditioning
from ..gan.guide import nearest_names, tidy_label
from ..gan.look import Look, Wish
from ..inference.runtime import Runtime
from ..library.index import Library, open_library
from ..library.sources import Sources, name_sources
from ..lighting.balance import balanced
from ..lighting.panorama import Panorama
from ..options import Options
from .invention import Inventor
from .joining import Swept, View, lay_in
from .mixing import dissolve, read_region, repainted
from .surfaces import Surfaces

REPAINT_SEEDS = 2**63  # added to a region's seed, so that it never repeats the whole picture's


@dataclass(frozen=True)
class Surroundings:
    panorama: Panorama
    sources: Sources | None = None  # with a library


def checked_library(options: Options, look: Look, runtime: Runtime) -> Library | None:
    """Raises `UsageError` for a label or a place that is unknown."""
    if not options.library:
        return None
    library = open_library(Path(options.library), runtime)
    known = {*library.members, *(name.casefold() for name in look.guides.labels)}
    for label in look.labels:
        if tidy_label(label).casefold() not in known:
            nearest = nearest_names(tidy_label(label).casefold(), known)
            raise UsageError(
                f"neither the model nor the library has the label {label!r}. Nearest: {nearest}"
            )
    if options.place:
        library.index(options.place)
    return library


def surround(
    surfaces: Surfaces,
    conditioning: Conditioning,
    look: Look,
    options: Options,
    runtime: Runtime,
    swept: Swept | None = None,
) -> Surroundings:
    """`conditioning` is for the plate's own surroundings."""
    plate, camera, height = surfaces.plate, surfaces.camera, options.width // 2
    library = checked_library(options, look, runtime)
    inventor = Inventor(surfaces, conditioning, look, library, runtime)

    start, end, share = look.ends()
    weights = {wish: weight for wish, weight in ((start, 1 - share), (end, share)) if weight}
    parts = [
        inventor.invent(wish, height, options.place if wish is look.first else None)
        for wish in weights
    ]
    dome = (
        parts[0].radiance
        if len(parts) == 1
        else dissolve(*(part.radiance for part in parts), share)
    )
    if options.repaint:
        other = inventor.reseeded(REPAINT_SEEDS + options.repaint_seed)
        parts.append(
            other.invent(
                Wish(options.repaint_label) if options.repaint_label else look.first, height
            )
        )
        dome = repainted(dome, parts[-1].radiance, read_region(Path(options.repaint)))

    white = 1 / plate.exposure
    dome *= np.float32(white)
    lay_in(dome, [View(plate, camera)], white, swept)
    fidelity = sum(weight for wish, weight in weights.items() if wish.is_own)
    made = balanced(dome, conditioning.light, camera, fidelity)
    if swept:  # what was seen keeps its own light
        lay_in(made.dome, [View(plate, camera)], white, swept)
    if plate.is_linear and not made.lamps:  # it may hold the real source, unclipped
        made = max(made, Panorama.split(made.dome), key=lambda each: each.key.power)
    used = [part.match for part in parts if part.match]
    return Surroundings(made, library and name_sources(library, used, parts[0].best_few))
