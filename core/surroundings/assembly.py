"""From a plate, its light and the options to the finished panorama."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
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
from .chrome_ball import read_chrome_ball, with_peaks
from .invention import Inventor
from .joining import Swept, View, lay_in
from .mixing import dissolve, read_region, repainted
from .snaps import place_snaps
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


def _invented(inventor: Inventor, options: Options) -> tuple[Array, Sources | None]:
    """The whole sphere, with white at 1: both ends of a blend, and any repainted region."""
    look = inventor.look
    start, end, share = look.ends()
    wishes = [wish for wish, weight in ((start, 1 - share), (end, share)) if weight]
    parts = [
        inventor.invent(wish, options.place if wish is look.first else None) for wish in wishes
    ]
    dome = parts[0].radiance
    if len(parts) > 1:
        dome = dissolve(dome, parts[1].radiance, share)
    best_few = parts[-1 if end is look.first else 0].best_few
    if options.repaint:
        region = read_region(Path(options.repaint))
        wish = Wish(options.repaint_label) if options.repaint_label else look.first
        parts.append(inventor.reseeded(REPAINT_SEEDS + options.repaint_seed).invent(wish))
        dome = repainted(dome, parts[-1].radiance, region)
    used = [part.match for part in parts if part.match]
    return dome, name_sources(inventor.library, used, best_few) if inventor.library else None


def _with_evidence(
    made: Panorama, plate: View, options: Options, swept: Swept | None, runtime: Runtime
) -> Panorama:
    """What was photographed goes in last, so that it keeps its own light."""
    white = plate.plate.white
    ball = None
    if options.chrome_ball:
        ball = read_chrome_ball(Path(options.chrome_ball), plate, made.dome)
        lay_in(made.dome, [], white, ball)
    paths = [Path(path) for path in options.also]
    snaps = place_snaps(paths, options.also_turn, plate, made.dome, runtime) if paths else []
    lay_in(made.dome, [*snaps, plate], white, swept)
    return with_peaks(made, ball) if ball else made


def surround(
    surfaces: Surfaces,
    conditioning: Conditioning,
    look: Look,
    options: Options,
    runtime: Runtime,
    swept: Swept | None = None,
) -> Surroundings:
    """`conditioning` is for the plate's own surroundings. `swept` is what a clip shows."""
    plate = surfaces.plate
    view = View(plate, surfaces.camera)
    library = checked_library(options, look, runtime)
    inventor = Inventor(surfaces, conditioning, look, library, options.width // 2, runtime)
    dome, sources = _invented(inventor, options)
    dome *= np.float32(plate.white)
    lay_in(dome, [view], plate.white, swept)
    made = balanced(dome, conditioning.light, view.camera, look.fidelity)
    if swept or options.also or options.chrome_ball:
        made = _with_evidence(made, view, options, swept, runtime)
    if plate.is_linear and not made.lamps:  # it may hold the real source, unclipped
        made = max(made, Panorama.split(made.dome), key=lambda each: each.key.power)
    return Surroundings(made, sources)
