"""One kind of camera, fitted to the keyframes of a clip by adding them one at a time."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation, Slerp

from ..arrays import Array, Mask
from ..geometry.camera import Camera
from .adjust import Freedom, adjust, focal_spread
from .bundle import Cameras, Points, Sightings, mean_by_point, misses, rays_through
from .follow import Tracks

# A frame becomes a keyframe once the view has moved or changed this much, or after so long.
KEY_TRAVEL = 0.035  # of the frame's longer side
KEY_SHARED = 0.7  # of the last keyframe's corners
KEY_GAP = 15  # frames
FEWEST_KEYS = 12
# Keyframes that each adjustment takes in. That they are bounded keeps memory flat.
LOCAL = 7
LOCAL_HELD = 3
WIDE = 96
WIDE_HELD = 16
WIDE_EVERY = 48
EARLY_MILESTONES = (4, 8, 16, 32)  # wide adjustments, before a wrong lens can take root
FRAMES_AT_ONCE = 32
# In the pixels that were tracked.
POSE_SCALES = (10.0, 2.0)  # a new keyframe is drawn in by the first, then sheds the outliers
SCALE = 0.7
WIDE_SCALES = (5.0, 2.0, SCALE)  # under a wrong lens, the points that tell of it look like outliers
FITS_WITHIN = 1.5
WORTH_BENDING = 0.15
TYPICAL_PERCENTILE = 70
CLEARLY_BETTER = 0.8  # of the typical miss
DISTORTIONS = (-0.5, 0.2)
NEW_TRUST = 0.5
LEAST_TRUST = 1e-3
NEIGHBOURS = 5  # from which a new point takes its nearness


def choose_keyframes(tracks: Tracks, side: int) -> list[int]:
    count = len(tracks.corners)
    gap = np.clip(count // FEWEST_KEYS, 1, KEY_GAP)
    keys = [0]
    for index in range(1, count):
        before, now = tracks.shared(keys[-1], index)
        is_new = (
            index - keys[-1] >= gap
            or len(now) < KEY_SHARED * len(tracks.corners[keys[-1]])
            or np.median(np.linalg.norm(now - before, axis=1)) > KEY_TRAVEL * side
        )
        if is_new or index == count - 1:
            keys.append(index)
    return keys


@dataclass(frozen=True)
class Footing:
    """What a reconstruction starts from."""

    tracks: Tracks
    keys: Sequence[int]  # indices of frames
    camera: Camera  # of the first frame, by that picture alone
    focal_spread: float  # of its log focal length; 0 holds it
    may_bend: bool  # whether the tracks may correct the lens's distortion
    nearness_of: Callable[[Array], Array]  # along rays from the first frame, by a depth network

    @property
    def log_focal(self) -> float:
        return float(np.log(self.camera.focal / self.tracks.pixel_size))

    def places(self, frame: int) -> Array:
        offsets = self.tracks.pixels[frame] - np.array(self.camera.principal_point)
        return offsets * [1, -1] / self.tracks.pixel_size

    def sightings(self, frames: Sequence[int], first_camera: int = 0) -> Sightings:
        """Of these frames, whose cameras are numbered on from `first_camera`."""
        corners = [self.tracks.corners[frame] for frame in frames]
        cameras = np.repeat(np.arange(len(frames)) + first_camera, [len(each) for each in corners])
        places = np.concatenate([self.places(frame) for frame in frames])
        return Sightings(cameras, np.concatenate(corners).astype(np.intp), places)

    def key_sightings(self, start: int, stop: int) -> Sightings:
        return self.sightings(self.keys[start:stop], start)


class Reconstruction:
    """It has a camera for each keyframe, the first at the origin, and a point for each corner."""

    def __init__(self, footing: Footing, moves: bool, zooms: bool = False) -> None:
        self.footing = footing
        self.moves = moves
        self.zooms = zooms
        self.bends = False  # whether the distortion is free
        keys = len(footing.keys)
        self.cameras = Cameras(
            np.tile(footing.camera.axes.astype(float), (keys, 1, 1)),
            np.zeros((keys, 3)),
            np.full(keys, footing.log_focal),
            footing.camera.distortion,
        )
        count = footing.tracks.corner_count
        ahead = np.tile([0.0, 1.0, 0.0], (count, 1))
        self.points = Points(np.zeros((count, 3)), ahead, *np.zeros((3, count)))
        self.is_placed = np.zeros(count, bool)

    def copy(self) -> "Reconstruction":
        return deepcopy(self, {id(self.footing): self.footing})

    def place_points(self, key: int) -> None:
        """Those that a keyframe is the first to see."""
        frame = self.footing.keys[key]
        corners = self.footing.tracks.corners[frame]
        is_new = ~self.is_placed[corners]
        rays = rays_through(self.footing.places(frame), self.cameras, key)
        new = corners[is_new]
        points = self.points
        points.anchors[new] = self.cameras.positions[key]
        points.directions[new] = rays[is_new]
        points.trust[new] = NEW_TRUST
        if self.moves and len(new):
            points.nearness[new] = points.expected[new] = self._guess(key, corners, rays, is_new)
        self.is_placed[new] = True

    def _guess(self, key: int, corners: Array, rays: Array, is_new: Mask) -> Array:
        if is_new.all():
            return self.footing.nearness_of(rays)
        old = corners[~is_new]
        lengths = np.linalg.norm(self.points.seen_from(old, self.cameras.positions[key]), axis=1)
        ranks = np.arange(min(NEIGHBOURS, len(old))) + 1
        _, nearest = KDTree(rays[~is_new]).query(rays[is_new], ranks)
        return np.median((self.points.nearness[old] / lengths)[nearest], 1).clip(0)

    def grow(self) -> "Reconstruction":
        count = len(self.footing.keys)
        self.place_points(0)
        for key in range(1, count):
            self._pose(key)
            self.place_points(key)
            stop = key + 1
            if stop not in (*EARLY_MILESTONES, count) and stop % WIDE_EVERY:
                self._adjust_locally(stop)
                continue
            self.adjust_widely(stop, steps=8 if stop == count else 4)
            if stop == min(count, WIDE) and self.footing.may_bend and not self.zooms:
                self._try_distortion(stop)
        return self

    def _try_distortion(self, stop: int) -> None:
        """It is taken only on clear evidence, as the render must then be warped."""
        seen = self.footing.key_sightings(0, stop)
        if (straight := self.typical_miss(seen)) < WORTH_BENDING:
            return
        bent = self.copy()
        bent.bends = True
        bent.adjust_widely(stop, steps=8)
        is_plausible = DISTORTIONS[0] <= bent.cameras.distortion <= DISTORTIONS[1]
        if is_plausible and bent.typical_miss(seen) < CLEARLY_BETTER * straight:
            vars(self).update(vars(bent))

    def _freedom(self, first: int) -> Freedom:
        return Freedom(first, self.moves, zooms=self.zooms)

    def _pose(self, key: int) -> None:
        cameras = self.cameras
        for values in (cameras.axes, cameras.positions, cameras.log_focals):
            values[key] = values[key - 1]
        seen = self.footing.key_sightings(key, key + 1)
        seen = seen.only(self.is_placed[seen.points])
        freedom = replace(self._freedom(key), points=False)
        for scale in POSE_SCALES if len(seen.points) else ():
            self.cameras = adjust(self.cameras, self.points, seen, freedom, scale, steps=4)

    def _whole_freedom(self) -> Freedom:
        footing = self.footing
        is_lens_free = footing.focal_spread and not self.zooms
        prior = (footing.log_focal, footing.focal_spread) if is_lens_free else None
        return replace(self._freedom(1), focal_prior=prior, distortion=self.bends)

    def adjust_widely(self, stop: int, steps: int) -> None:
        """The lens is free for as long as every keyframe so far is taken in."""
        start = max(stop - WIDE, 0)
        freedom = self._freedom(start + WIDE_HELD) if start else self._whole_freedom()
        seen = self.footing.key_sightings(start, stop)
        for scale in WIDE_SCALES:
            self._judge_points(seen, scale)
            self.cameras = adjust(self.cameras, self.points, seen, freedom, scale, steps)
        self._judge_points(seen, SCALE)

    def _adjust_locally(self, stop: int) -> None:
        start = max(stop - LOCAL, 0)
        freedom = self._freedom(start + LOCAL_HELD if start else 1)
        seen = self.footing.key_sightings(start, stop)
        self.cameras = adjust(self.cameras, self.points, seen, freedom, SCALE, steps=2)
        self._judge_points(seen, SCALE)

    def _judge_points(self, seen: Sightings, scale: float) -> None:
        """One that misses by much more than `scale` is taken to be moving."""
        count = len(self.is_placed)
        squares = mean_by_point(self.squared_misses(seen), seen, count)
        is_tested = np.bincount(seen.points, minlength=count) > 1
        self.points.trust[is_tested] = (1 + squares[is_tested] / scale**2) ** -2 + LEAST_TRUST

    def squared_misses(self, seen: Sightings) -> Array:
        return np.square(misses(self.cameras, self.points, seen)).sum(1)

    def typical_miss(self, seen: Sightings) -> float:
        return float(np.sqrt(np.percentile(self.squared_misses(seen), TYPICAL_PERCENTILE)))

    def focal_spread(self) -> float:
        seen = self.footing.key_sightings(0, WIDE)
        return focal_spread(self.cameras, self.points, seen, self._whole_freedom())

    def errors(self) -> tuple[Array, Array]:
        """Each point's root mean square miss, and by how many keyframes it is seen."""
        count = len(self.is_placed)
        totals, sightings = np.zeros((2, count))
        for start in range(0, len(self.footing.keys), WIDE):
            seen = self.footing.key_sightings(start, start + WIDE)
            totals += np.bincount(seen.points, self.squared_misses(seen), count)
            sightings += np.bincount(seen.points, minlength=count)
        return np.sqrt(totals / np.maximum(sightings, 1)), sightings

    def every_frame(self, usable: Mask) -> Cameras:
        """Each frame's camera, posed on these points."""
        footing = self.footing
        frames = np.arange(footing.keys[-1] + 1)
        turns = Slerp(footing.keys, Rotation.from_matrix(self.cameras.axes))
        cameras = Cameras(
            turns(frames).as_matrix(),
            np.stack([np.interp(frames, footing.keys, x) for x in self.cameras.positions.T], 1),
            np.full(len(frames), self.cameras.log_focals[0]),
            self.cameras.distortion,
        )
        for start in range(1, len(frames), FRAMES_AT_ONCE):
            seen = footing.sightings(frames[start : start + FRAMES_AT_ONCE].tolist(), start)
            seen = seen.only(usable[seen.points])
            freedom = Freedom(start, self.moves, points=False)
            for scale in (POSE_SCALES[0], SCALE) if len(seen.points) else ():
                cameras = adjust(cameras, self.points, seen, freedom, scale, steps=3)
        return cameras
