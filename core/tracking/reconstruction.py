"""One kind of camera, fitted to the keyframes of a clip by adding them one at a time."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation, Slerp

from ..arrays import Array, Mask
from .adjust import Freedom, adjust, focal_spread
from .bundle import (
    DISTORTION,
    READOUT,
    Cameras,
    Points,
    Sightings,
    mean_by_point,
    misses,
    rays_through,
)
from .footing import Footing
from .motion import LONGEST_READOUT

# Keyframes that each adjustment takes in. That they are bounded keeps memory flat.
LOCAL = 7
LOCAL_HELD = 3
WIDE = 96
WIDE_HELD = 16
WIDE_EVERY = 48
EARLY_MILESTONES = (4, 8, 16, 32)  # wide adjustments, before a wrong lens can take root
FRAMES_AT_ONCE = 32
# Steps of an adjustment.
LOCAL_STEPS = 2
USUAL_STEPS = 4
THOROUGH_STEPS = 8
# In the pixels that were tracked.
POSE_SCALES = (10.0, 2.0)  # a new keyframe is drawn in by the first, then sheds the outliers
SCALE = 0.7
WIDE_SCALES = (5.0, 2.0, SCALE)  # under a wrong lens, the points that tell of it look like outliers
FITS_WITHIN = 1.5
FLAWLESS_WITHIN = 0.15  # a typical miss, which no flaw of the camera is needed to explain

TYPICAL_PERCENTILE = 70
CLEARLY_BETTER = 0.8  # of the typical miss
NEW_TRUST = 0.5
LEAST_TRUST = 1e-3
LANDMARK_WEIGHT = 10.0
NEIGHBOURS = 5  # from which a new point takes its nearness


class Flaw(NamedTuple):
    """A way in which a real camera is no pinhole. It is believed only on clear evidence."""

    parameter: int
    limits: tuple[float, float]  # of what is plausible
    better: float  # the share of the typical miss that it may leave


ROLLING_SHUTTER = Flaw(READOUT, (-LONGEST_READOUT, LONGEST_READOUT), 0.95)
BENT_LENS = Flaw(DISTORTION, (-0.5, 0.2), CLEARLY_BETTER)  # the render must then be warped


class Reconstruction:
    """It has a camera for each keyframe, the first at the origin, and a point for each corner."""

    def __init__(
        self, footing: Footing, moves: bool, zooms: bool = False, lens_offset: float = 0
    ) -> None:
        """It starts `lens_offset` standard deviations from the first picture's focal length."""
        self.footing = footing
        self.moves = moves
        self.zooms = zooms
        self.flaws: tuple[int, ...] = ()  # the parameters of those that are believed
        # By keyframe: where its corners are in much earlier ones.
        self.ties: Mapping[int, Sightings] = {}
        keys = len(footing.keys)
        self.cameras = Cameras(
            np.tile(footing.camera.axes.astype(float), (keys, 1, 1)),
            np.zeros((keys, 3)),
            np.full(keys, footing.log_focal + lens_offset * footing.focal_spread),
            footing.camera.distortion,
        )
        self.points = Points.unplaced(footing.tracks.corner_count)
        self.is_placed = np.zeros(len(self.points), bool)

    def copy(self) -> "Reconstruction":
        return deepcopy(self, {id(self.footing): self.footing})

    @property
    def renderable_readout(self) -> float:
        """Cycles can read a picture only from the top down."""
        return max(self.cameras.readout, 0) if self.footing.readout_axis == 1 else 0

    def grow(self) -> "Reconstruction":
        count = len(self.footing.keys)
        self._place_points(0)
        for key in range(1, count):
            self._pose(key)
            self._place_points(key)
            stop = key + 1
            if stop == count:
                self.adjust_widely(stop, THOROUGH_STEPS)
            elif stop in EARLY_MILESTONES or stop % WIDE_EVERY == 0:
                self.adjust_widely(stop)
            else:
                self._adjust_locally(stop)
            if stop == min(count, WIDE) and not self.zooms:
                self._try_flaw(ROLLING_SHUTTER, stop)
                if self.footing.may_bend:
                    self._try_flaw(BENT_LENS, stop)
        return self

    def _pose(self, key: int) -> None:
        cameras = self.cameras
        for values in (cameras.axes, cameras.positions, cameras.log_focals):
            values[key] = values[key - 1]
        seen = self.footing.key_sightings(key, key + 1)
        seen = seen.only(self.is_placed[seen.points])
        freedom = replace(self._freedom(key), points=False)
        for scale in POSE_SCALES:
            self.cameras = adjust(self.cameras, self.points, seen, freedom, scale, USUAL_STEPS)

    def _place_points(self, key: int) -> None:
        """Those that a keyframe is the first to see."""
        seen = self.footing.key_sightings(key, key + 1)
        is_new = ~self.is_placed[seen.points]
        new = seen.points[is_new]
        rays = rays_through(seen.places, self.cameras, key)
        points = self.points
        points.anchors[new] = self.cameras.positions[key]
        points.directions[new] = rays[is_new]
        points.trust[new] = NEW_TRUST
        if self.moves and len(new):
            points.expected[new] = self._guess_nearness(key, seen.points, rays, is_new)
            points.nearness[new] = points.expected[new]
        self.is_placed[new] = True

    def _guess_nearness(self, key: int, corners: Array, rays: Array, is_new: Mask) -> Array:
        if is_new.all():
            return self.footing.nearness_of(rays)
        old = corners[~is_new]
        lengths = np.linalg.norm(self.points.seen_from(old, self.cameras.positions[key]), axis=1)
        ranks = np.arange(min(NEIGHBOURS, len(old))) + 1
        _, nearest = KDTree(rays[~is_new]).query(rays[is_new], ranks)
        return np.median((self.points.nearness[old] / lengths)[nearest], 1).clip(0)

    def _try_flaw(self, flaw: Flaw, stop: int) -> None:
        seen = self.footing.key_sightings(0, stop)
        miss = self.typical_miss(seen)
        if miss < FLAWLESS_WITHIN:
            return
        trial = self.copy()
        trial.flaws += (flaw.parameter,)
        trial.adjust_widely(stop, THOROUGH_STEPS)
        cameras = trial.cameras
        amount = cameras.readout if flaw is ROLLING_SHUTTER else cameras.distortion
        least, most = flaw.limits
        if least <= amount <= most and trial.typical_miss(seen) < flaw.better * miss:
            self.flaws = trial.flaws
            self.cameras = trial.cameras
            self.points = trial.points

    def _freedom(self, first: int) -> Freedom:
        return Freedom(first, self.moves, zooms=self.zooms)

    def _whole_freedom(self) -> Freedom:
        footing = self.footing
        is_lens_free = footing.focal_spread and not self.zooms
        prior = (footing.log_focal, footing.focal_spread) if is_lens_free else None
        return replace(self._freedom(1), focal_prior=prior, flaws=self.flaws)

    def _adjust_locally(self, stop: int) -> None:
        start = max(stop - LOCAL, 0)
        freedom = self._freedom(start + LOCAL_HELD if start else 1)
        seen = self.footing.key_sightings(start, stop)
        self.cameras = adjust(self.cameras, self.points, seen, freedom, SCALE, LOCAL_STEPS)
        self._judge_points(seen, SCALE)

    def wide_spans(self) -> Iterator[range]:
        """Overlapping runs of keyframes, each for one wide adjustment, that cover the clip."""
        count = len(self.footing.keys)
        for stop in (*range(WIDE, count, WIDE_EVERY), count):
            yield range(max(stop - WIDE, 0), stop)

    def adjust_widely(self, stop: int, steps: int = USUAL_STEPS) -> None:
        """The lens is free for as long as every keyframe so far is taken in."""
        start = max(stop - WIDE, 0)
        freedom = self._freedom(start + WIDE_HELD) if start else self._whole_freedom()
        seen = self.footing.key_sightings(start, stop)
        tied = self._with_ties(seen, range(start, stop))
        for scale in WIDE_SCALES:
            self._judge_points(seen, scale)
            self.cameras = adjust(self.cameras, self.points, tied, freedom, scale, steps)
        self._judge_points(seen, SCALE)

    def _with_ties(self, seen: Sightings, keys: range) -> Sightings:
        """A keyframe that others are tied to holds on harder, or it alone would give way."""
        ties = [each for key, each in self.ties.items() if key in keys]
        landmarks = [camera for each in ties for camera in np.unique(each.cameras)]
        weights = np.where(np.isin(seen.cameras, landmarks), LANDMARK_WEIGHT, 1.0)
        return Sightings.joined([seen._replace(weights=weights), *ties])

    def _judge_points(self, seen: Sightings, scale: float) -> None:
        """One that misses by much more than `scale` is taken to be moving."""
        count = len(self.points)
        squares = mean_by_point(self.distances(seen) ** 2, seen, count)
        is_tested = np.bincount(seen.points, minlength=count) > 1
        self.points.trust[is_tested] = (1 + squares[is_tested] / scale**2) ** -2 + LEAST_TRUST

    def distances(self, seen: Sightings) -> Array:
        """By which these sightings of keyframes miss."""
        return np.linalg.norm(misses(self.cameras, self.points, seen), axis=1)

    def typical_miss(self, seen: Sightings) -> float:
        return float(np.percentile(self.distances(seen), TYPICAL_PERCENTILE))

    def focal_spread(self) -> float:
        seen = self.footing.key_sightings(0, WIDE)
        return focal_spread(self.cameras, self.points, seen, self._whole_freedom())

    def all_sightings(self) -> Iterator[Sightings]:
        """Those of the keyframes, a bounded number at a time."""
        for start in range(0, len(self.footing.keys), WIDE):
            yield self.footing.key_sightings(start, start + WIDE)

    def errors(self) -> tuple[Array, Array]:
        """Each point's root mean square miss, and by how many keyframes it is seen."""
        count = len(self.points)
        totals = np.zeros(count)
        sightings = np.zeros(count)
        for seen in self.all_sightings():
            totals += np.bincount(seen.points, self.distances(seen) ** 2, count)
            sightings += np.bincount(seen.points, minlength=count)
        return np.sqrt(totals / np.maximum(sightings, 1)), sightings

    def still_points(self) -> Mask:
        """Those that several keyframes agree on."""
        errors, sightings = self.errors()
        return (errors < FITS_WITHIN) & (sightings > 1)

    def every_frame(self) -> Cameras:
        """Each frame's camera, posed on the still points."""
        footing = self.footing
        is_still = self.still_points()
        frames = range(len(footing.tracks.numbers))
        turns = Slerp(footing.keys, Rotation.from_matrix(self.cameras.axes))
        coordinates = [np.interp(frames, footing.keys, each) for each in self.cameras.positions.T]
        cameras = replace(
            self.cameras,
            axes=turns(frames).as_matrix(),
            positions=np.stack(coordinates, 1),
            log_focals=np.full(len(frames), self.cameras.log_focals[0]),
        )
        for start in frames[1::FRAMES_AT_ONCE]:
            seen = footing.sightings(frames[start : start + FRAMES_AT_ONCE], start)
            seen = seen.only(is_still[seen.points])
            freedom = Freedom(start, self.moves, points=False)
            for scale in (POSE_SCALES[0], SCALE):
                cameras = adjust(cameras, self.points, seen, freedom, scale, USUAL_STEPS)
        return cameras
