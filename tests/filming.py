"""Clips whose cameras are known: a panorama on the walls of a yard, filmed from inside it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import cv2
import numpy as np
from demo_plate import bundled_panorama
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import auto_exposure, to_bytes
from pano_extrapolate.core.io.movie_file import write_movie

LOW = np.float32([-7, -6, 0])  # the yard's corners, in camera heights
HIGH = np.float32([6, 9, 40])
START = np.float32([0, 0, 1])


def painted(panorama, height=1024, contrast=0.25):
    """In sRGB, with a fine mottle in place of the detail that a small panorama lacks."""
    noise = np.random.default_rng(0).standard_normal((height // 3, 2 * height // 3), np.float32)
    mottle = cv2.resize(noise, (2 * height, height), interpolation=cv2.INTER_CUBIC)
    exposed = sphere.resize(panorama * auto_exposure(panorama[::8, ::8]), height)
    return to_bytes(exposed * np.exp(contrast * mottle)[..., None])


@cache
def yard():
    return painted(bundled_panorama("city"), contrast=0.15)


def to_walls(rays, position):
    """Or to the ground; in the rays' lengths."""
    reach = np.where(rays > 0, HIGH - position, position - LOW) / (np.abs(rays) + 1e-9)
    return np.minimum(np.minimum(reach[..., 0], reach[..., 1]), reach[..., 2])


@dataclass
class Take:
    cameras: list
    positions: np.ndarray

    @classmethod
    def of(cls, first, count, turn=0, move=(0, 0, 0), shake=0, zoom=0):
        """`turn`, `shake` and `zoom` are in degrees."""
        times = np.linspace(0, 1, count)
        cameras = [
            replace(
                first,
                yaw_deg=turn * time,
                pitch_deg=first.pitch_deg + shake * np.sin(0.5 * index),
                roll_deg=first.roll_deg + 0.5 * shake * np.sin(0.3 * index),
                hfov_deg=first.hfov_deg + zoom * np.clip(3 * time - 1, 0, 1),
            )
            for index, time in enumerate(times)
        ]
        return cls(cameras, START + np.outer(times, move).astype(np.float32))

    def _lines(self, index, readout):
        """A frame's rays, and where the camera is as each line is exposed."""
        rays = self.cameras[index].rays()
        if not readout:
            return rays, self.positions[index]
        before = max(index - 1, 0)
        after = min(index + 1, len(self.cameras) - 1)
        down = np.linspace(-0.5, 0.5, len(rays), dtype=np.float32)[:, None, None]
        share = readout * down / (after - before)
        turn = self.cameras[after].rays() - self.cameras[before].rays()
        move = self.positions[after] - self.positions[before]
        return rays + share * turn, self.positions[index] + share * move

    def frames(self, walls, people=0, pace=0.008, readout=0):
        """`pace` is the people's, in widths a frame. `readout` is the shutter's, in frames."""
        rng = np.random.default_rng(1)
        width, height = self.cameras[0].width, self.cameras[0].height
        coats = [rng.integers(0, 255, (14, 5, 3), np.uint8) for _ in range(people)]
        starts = rng.uniform(0, 1, (people, 2)) * [width, height / 2]
        speeds = rng.uniform(-pace, pace, people) * width
        for index in range(len(self.cameras)):
            rays, position = self._lines(index, readout)
            distance = to_walls(rays, position)
            frame = sphere.sample(walls, rays * distance[..., None] + (position - START))
            for coat, (x, y), speed in zip(coats, starts, speeds, strict=True):
                place = np.float32([[height / 30, 0, x + speed * index], [0, height / 30, y]])
                cv2.warpAffine(
                    coat, place, (width, height), frame, borderMode=cv2.BORDER_TRANSPARENT
                )
            yield frame

    def write(self, path, walls, people=0, **filming):
        write_movie(path, self.frames(walls, people, **filming), Fraction(25))
        return path

    def ground_pixels(self):
        """(frames, points, 2): where six spots of the first frame's ground go."""
        camera = self.cameras[0]
        x, y = np.meshgrid(np.float32([0.4, 0.5, 0.6]), np.float32([0.7, 0.8]))
        rays = camera.unproject(x.ravel() * camera.width, y.ravel() * camera.height)
        spots = self.positions[0] + rays * (self.positions[0][2] / -rays[:, 2:])
        posed = zip(self.cameras, self.positions, strict=True)
        return np.array([np.stack(each.project(spots - place), 1) for each, place in posed])

    def slides(self, other):
        """In pixels, of those spots while they are in the frame."""
        truth = self.ground_pixels()
        is_seen = self.cameras[0].inset(truth[..., 0], truth[..., 1]) > 0
        return np.linalg.norm(other.ground_pixels() - truth, axis=2)[is_seen]


FIRST = Camera(320, 200, hfov_deg=68, pitch_deg=-9, roll_deg=1)
