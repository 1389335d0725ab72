"""The camera, and the warps between its picture and the sphere."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..arrays import Array
from . import lens, sphere

FAR_OUTSIDE = np.float32(-1e6)  # pixels
SHALLOWEST = math.cos(math.radians(80))  # a fisheye's rays reach sideways, where z-depth is 0


def field_of_view(side: float, focal: float) -> float:
    """Degrees across a side of the frame, given a focal length in the same units."""
    return math.degrees(2 * math.atan(side / 2 / focal))


def pitch_and_roll(right: float, up: float, back: float) -> tuple[float, float]:
    """Degrees, from how much each of a camera's unit axes rises in the world."""
    pitch, roll = math.atan2(-back, math.hypot(right, up)), math.atan2(right, up)
    return math.degrees(pitch), math.degrees(roll)


def camera_angles(axes: Array) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees, from rows right, forward and up; even straight down."""
    right, forward, up = axes
    pitch, roll = pitch_and_roll(right[2], up[2], -forward[2])
    level_right = math.cos(math.radians(roll)) * right - math.sin(math.radians(roll)) * up
    return math.degrees(math.atan2(-level_right[1], level_right[0])), pitch, roll


def camera_axes(yaw: Array, pitch: Array, roll: Array) -> Array:
    """(..., 3, 3): rows right, forward and up, in the world, from radians of any one shape."""
    yaw, pitch, roll = (np.asarray(angle)[..., None] for angle in (yaw, pitch, roll))
    east, north, zenith = np.eye(3, dtype=yaw.dtype)
    right = np.cos(yaw) * east - np.sin(yaw) * north
    ahead = np.sin(yaw) * east + np.cos(yaw) * north
    forward = np.cos(pitch) * ahead + np.sin(pitch) * zenith
    up = np.cos(pitch) * zenith - np.sin(pitch) * ahead
    cos, sin = np.cos(roll), np.sin(roll)
    return np.stack([cos * right + sin * up, forward, cos * up - sin * right], -2)


@dataclass(frozen=True)
class Camera:
    """Positive pitch looks up. Positive roll puts the horizon lower on the right.

    The shift is that of the picture's centre from the optical axis, right and up, in picture
    widths. A plate's camera has no yaw: it looks along the panorama's centre column.

    `distortion` is the k1 of `lens`. With any, `hfov_deg` is that of a pinhole with the same focal
    length, which agrees with the lens at the centre.
    """

    width: int
    height: int
    hfov_deg: float
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    yaw_deg: float = 0.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    distortion: float = 0.0

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Camera":
        """From the content of camera.json."""
        return cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record})

    @property
    def focal(self) -> float:
        """In pixels."""
        return self.width / 2 / math.tan(math.radians(self.hfov_deg) / 2)

    @property
    def principal_point(self) -> tuple[float, float]:
        return self.width * (0.5 - self.shift_x), self.height / 2 + self.width * self.shift_y

    @property
    def reach(self) -> float:
        """From the optical axis to the frame's farthest corner, in focal lengths."""
        x, y = self.principal_point
        return math.hypot(max(x, self.width - x), max(y, self.height - y)) / self.focal

    @property
    def axes(self) -> Array:
        """Rows right, forward and up, in the world."""
        angles = np.radians([self.yaw_deg, self.pitch_deg, self.roll_deg])
        return camera_axes(*angles).astype(np.float32)

    def resized(self, width: int, height: int | None = None) -> "Camera":
        """The same view in other pixels. The height follows the width unless it is given."""
        height = height or max(1, round(self.height * width / self.width))
        return replace(self, width=width, height=height)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> "Camera":
        """The camera that sees just that rectangle of pixels."""
        width, height = right - left, bottom - top
        centre_x, centre_y = self.principal_point
        return replace(
            self,
            width=width,
            height=height,
            hfov_deg=field_of_view(width, self.focal),
            shift_x=(left + width / 2 - centre_x) / width,
            shift_y=(centre_y - top - height / 2) / width,
        )

    def unproject(self, x: Array, y: Array) -> Array:
        """World rays through pixel positions, scaled to a `depth` of 1."""
        centre_x, centre_y = self.principal_point
        right, forward, up = self.axes
        across, above = (x - centre_x) / self.focal, (centre_y - y) / self.focal
        if self.distortion:
            rays = np.stack(lens.directions(across, above, self.distortion), -1) @ self.axes
            return (rays / self.depth(rays)[..., None]).astype(np.float32)
        return (across[..., None] * right + (forward + above[..., None] * up)).astype(np.float32)

    def depth(self, points: Array) -> Array:
        """The z-depth of points from the camera. At a fisheye's rim it goes by their distance."""
        ahead = points @ self.axes[1]
        if not self.distortion:
            return ahead
        return np.maximum(ahead, SHALLOWEST * np.linalg.norm(points, axis=-1))

    def rays(self, grid: tuple[int, ...] | None = None) -> Array:
        """`unproject` of each pixel centre, or of each cell of a (rows, columns) grid."""
        rows, columns = grid or (self.height, self.width)
        x = (np.arange(columns, dtype=np.float32) + 0.5) * (self.width / columns)
        y = (np.arange(rows, dtype=np.float32) + 0.5) * (self.height / rows)
        return self.unproject(x, y[:, None])

    def project(self, rays: Array) -> tuple[Array, Array]:
        """Pixel positions of world rays. Those that the lens cannot see land far outside."""
        right, forward, up = (self.axes @ rays.reshape(-1, 3).T).reshape(3, *rays.shape[:-1])
        if self.distortion:
            aside = np.sqrt(right * right + up * up) + np.float32(1e-20)
            angle = np.arctan2(aside, forward)
            is_seen = angle < lens.widest_angle(self.distortion)
            scale = self.focal * lens.radius_at(angle, self.distortion) / aside
        else:
            is_seen = forward > 1e-4
            scale = self.focal / np.where(is_seen, forward, np.float32(1))
        centre_x, centre_y = self.principal_point
        return np.where(is_seen, centre_x + right * scale, FAR_OUTSIDE), centre_y - up * scale

    def inset(self, x: Array, y: Array) -> Array:
        """Pixels from a position to the frame's edge, or a fisheye's rim; negative outside."""
        inset = np.minimum(np.minimum(x, self.width - x), np.minimum(y, self.height - y))
        if not self.distortion:
            return inset
        centre_x, centre_y = self.principal_point
        rim = self.focal * float(lens.radius_at(np.array(lens.IMAGE_CIRCLE), self.distortion))
        return np.minimum(inset, rim - np.hypot(x - centre_x, y - centre_y))

    def view(self, panorama: Array) -> Array:
        """The picture that this camera takes of a panorama."""
        return sphere.sample(panorama, self.rays())

    def look_up(self, picture: Array, x: Array, y: Array) -> Array:
        """A picture of this view, at any size, read at positions in the camera's own pixels."""
        rows, columns = picture.shape[:2]
        return sphere.remap(picture, x * (columns / self.width), y * (rows / self.height))

    def warp(self, picture: Array, rays: Array) -> tuple[Array, Array]:
        """A picture of this view, at any size, looked up along rays; and each ray's `inset`."""
        x, y = self.project(rays)
        return self.look_up(picture, x, y), self.inset(x, y)

    def footprint(self, height: int) -> tuple[slice, slice]:
        """Rows and columns, in a panorama of this height, that hold the whole frame."""
        rays = self.rays((33, 33)).reshape(-1, 3)
        poles = self.inset(*self.project(np.array([[0, 0, 1], [0, 0, -1]], np.float32))) > 0
        columns, rows = sphere.to_pixels(rays, height)
        margin = 2 + 0.1 * max(np.ptp(columns), np.ptp(rows))
        if poles.any():
            columns = np.array([0, 2 * height], np.float32)
        top, left = (max(0, int(axis.min() - margin)) for axis in (rows, columns))
        bottom, right = min(height, int(rows.max() + margin)), int(columns.max() + margin)
        return slice(top, bottom), slice(left, min(2 * height, right))
