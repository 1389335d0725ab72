"""Whether the camera only turns, or travels too; or whether it zooms, which is refused.

A travelling camera can explain anything that a turning one can, people on the move included. So it
is believed only if much of some frame, or of the ground, shows parallax.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..arrays import Mask
from ..plate.clip import frames_named
from .breaks import OWN_CAMERA, PICK_FRAMES, TrackingError
from .footing import Footing
from .reconstruction import CLEARLY_BETTER, FITS_WITHIN, Reconstruction

OPENING = 12  # keyframes
NOTICEABLE = 0.4  # pixels: a point's root mean square miss
BETTER_BY = 2.5  # times
FEWEST_SIGHTINGS = 3  # parallax can explain half of any two
# Shares of a keyframe's corners.
FRAME_SHARE = 0.35
GROUND_SHARE = 0.25
STRAY_SHARE = 0.05
FEWEST_ON_GROUND = 12
OTHER_STARTS = (-1.7, 1.7)  # standard deviations of the focal length
BETTER_START = 0.95  # of the typical miss
# In the log of the focal length.
LEAST_ZOOM = 0.01  # focusing alone can change it by less
LEAST_ZOOM_WHILE_TRAVELLING = 0.03
ZOOM_RATE_SHARE = 0.35  # of its fastest, above which a frame is named


def _largest_share(footing: Footing, chosen: Mask) -> float:
    return max(chosen[footing.tracks.corners[frame]].mean() for frame in footing.keys)


def _explains_more(richer: Reconstruction, plainer: Reconstruction) -> bool:
    errors, sightings = richer.errors()
    plain_errors, _ = plainer.errors()
    fits = (errors < FITS_WITHIN) & (sightings >= FEWEST_SIGHTINGS)
    if not fits.any():
        return False
    noise = np.maximum(errors, np.median(errors[fits]))
    needs_it = fits & (plain_errors > np.maximum(BETTER_BY * noise, NOTICEABLE))
    on_ground = richer.footing.on_ground
    ground = needs_it[: len(on_ground)][on_ground]
    if len(ground) >= FEWEST_ON_GROUND and ground.mean() > GROUND_SHARE:
        return True
    return _largest_share(richer.footing, needs_it) > FRAME_SHARE


def _zoom_error(zoomed: Reconstruction) -> TrackingError:
    footing = zoomed.footing
    rates = np.abs(np.diff(zoomed.cameras.log_focals)) / np.diff(footing.keys)
    fast = np.flatnonzero(rates > ZOOM_RATE_SHARE * rates.max())
    first, last = footing.frames_at(fast[0], fast[-1] + 1)
    return TrackingError(
        f"the lens zooms in {frames_named(first, last)}. {PICK_FRAMES}, {OWN_CAMERA}"
    )


def _check_for_zoom(travelling: Reconstruction) -> None:
    for span in travelling.wide_spans():
        zoomed = travelling.copy()
        zoomed.zooms = True
        zoomed.adjust_widely(span.stop)
        seen = travelling.footing.key_sightings(span.start, span.stop)
        is_better = zoomed.typical_miss(seen) < CLEARLY_BETTER * travelling.typical_miss(seen)
        if is_better and np.ptp(zoomed.cameras.log_focals) > LEAST_ZOOM_WHILE_TRAVELLING:
            raise _zoom_error(zoomed)


def _plainest(footing: Footing) -> Reconstruction:
    turning = Reconstruction(footing, moves=False).grow()
    if _largest_share(footing, turning.errors()[0] > NOTICEABLE) < STRAY_SHARE:
        return turning
    travelling = Reconstruction(footing, moves=True).grow()
    zooming = Reconstruction(footing, moves=False, zooms=True).grow()
    if (
        np.ptp(zooming.cameras.log_focals) > LEAST_ZOOM
        and _explains_more(zooming, turning)
        and not _explains_more(travelling, zooming)
    ):
        raise _zoom_error(zooming)
    return travelling if _explains_more(travelling, turning) else turning


def _is_long(footing: Footing) -> bool:
    return len(footing.keys) > 2 * OPENING


def _travels_from_the_start(footing: Footing) -> bool:
    """It saves fitting the other kinds to the whole of a long clip."""
    if _is_long(footing):
        with suppress(TrackingError):  # the whole clip tells better how far a zoom goes
            return _plainest(replace(footing, keys=footing.keys[:OPENING])).moves
    return False


def _best_start(travelling: Reconstruction) -> Reconstruction:
    """In a short clip, people whose movement fits a wrong lens can hold the solve to that lens."""
    footing = travelling.footing
    if _is_long(footing) or not footing.focal_spread:
        return travelling
    seen = footing.key_sightings(0, len(footing.keys))
    others = (Reconstruction(footing, moves=True, lens_offset=each) for each in OTHER_STARTS)
    rival = min((each.grow() for each in others), key=lambda each: each.typical_miss(seen))
    is_better = rival.typical_miss(seen) < BETTER_START * travelling.typical_miss(seen)
    return rival if is_better else travelling


def reconstruct(footing: Footing) -> Reconstruction:
    """The plainest that explains the tracks. Raises `TrackingError` if the lens zooms."""
    if _travels_from_the_start(footing):
        found = Reconstruction(footing, moves=True).grow()
    else:
        found = _plainest(footing)
    if found.moves:
        found = _best_start(found)
        _check_for_zoom(found)
    return found
