"""What a reconstruction starts from: the tracks as sightings, and the first picture's camera."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Mask
from ..geometry.camera import Camera
from .bundle import Sightings
from .follow import Tracks

# A frame becomes a keyframe once the view has moved or changed this much, or after so long.
KEY_TRAVEL = 0.035  # of the frame's longer side
KEY_SHARED = 0.7  # of the last keyframe's corners
KEY_GAP = 15  # frames
FEWEST_KEYS = 12


def choose_keyframes(tracks: Tracks) -> list[int]:
    """Indices of frames, with the first and the last."""
    count = len(tracks.corners)
    longest_gap = np.clip(count // FEWEST_KEYS, 1, KEY_GAP)
    longest_travel = KEY_TRAVEL * max(tracks.size) * tracks.pixel_size
    keys = [0]
    for index in range(1, count):
        before, now = tracks.shared(keys[-1], index)
        is_new = (
            index - keys[-1] >= longest_gap
            or len(now) < KEY_SHARED * len(tracks.corners[keys[-1]])
            or np.median(np.linalg.norm(now - before, axis=1)) > longest_travel
        )
        if is_new or index == count - 1:
            keys.append(index)
    return keys


@dataclass(frozen=True)
class Footing:
    tracks: Tracks
    keys: Sequence[int]  # indices of frames
    camera: Camera  # of the first frame, by that picture alone
    focal_spread: float  # of its log focal length; 0 holds it
    may_bend: bool  # whether the tracks may correct the lens's distortion
    nearness_of: Callable[[Array], Array]  # along rays from the first frame, by a depth network
    on_ground: Mask  # which corners of the first frame are, by that network

    @property
    def log_focal(self) -> float:
        return float(np.log(self.camera.focal / self.tracks.pixel_size))

    @property
    def readout_axis(self) -> int:
        """A sensor is read across its shorter side: along y, or along x if it is held upright."""
        return int(self.camera.width >= self.camera.height)

    @property
    def _place_per_pixel(self) -> Array:
        return np.array([1, -1]) / self.tracks.pixel_size

    def places_of(self, pixels: Array) -> Array:
        """As `Sightings` has them."""
        return (pixels - np.array(self.camera.principal_point)) * self._place_per_pixel

    def pixels_of(self, places: Array) -> Array:
        return places / self._place_per_pixel + np.array(self.camera.principal_point)

    def skews_of(self, pixels: Array, speeds: Array) -> Array:
        """As `Sightings` has them."""
        side = min(self.camera.width, self.camera.height)
        delays = pixels[:, self.readout_axis] / side - 0.5
        return speeds * self._place_per_pixel * delays[:, None]

    def sightings(self, frames: Sequence[int], first_camera: int = 0) -> Sightings:
        """Of these frames, whose cameras are numbered on from `first_camera`."""
        tracks = self.tracks
        corners = [tracks.corners[frame] for frame in frames]
        pixels = np.concatenate([tracks.pixels[frame] for frame in frames])
        speeds = np.concatenate([tracks.speeds[frame] for frame in frames])
        return Sightings(
            np.repeat(np.arange(len(frames)) + first_camera, [len(each) for each in corners]),
            np.concatenate(corners).astype(np.intp),
            self.places_of(pixels),
            self.skews_of(pixels, speeds),
            np.ones(len(pixels)),
        )

    def key_sightings(self, start: int, stop: int) -> Sightings:
        return self.sightings(self.keys[start:stop], start)

    def frames_at(self, *keys: int) -> list[int]:
        """The clip's numbers for some keyframes."""
        return [self.tracks.numbers[self.keys[key]] for key in keys]
