"""Where the photo was taken from: between its pixels and the scene's points."""

import json
import math
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.geometry.camera import Camera
from .camera import orientation
from .owned import RECORD, Owned, calibration_of, has_rig

Pixel = tuple[float, ...]  # x and y in the upright plate, from its top left corner


def wall_turn(scene: bpy.types.Scene) -> Matrix:
    """From the rig's axes to those of the photo's walls or street, where it shows any."""
    azimuth = calibration_of(scene).get("wall_azimuth_deg") or 0
    return Matrix.Rotation(-math.radians(azimuth), 4, "Z")


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera
    height: float  # metres
    anchor: Matrix  # from the engine's metres and axes to the scene's

    @classmethod
    def of(cls, scene: bpy.types.Scene) -> "Viewpoint | None":
        """As the rig was last built. None if there is no rig, or it has yet to be migrated."""
        if not (has_rig(scene) and "anchor" in (record := scene[RECORD])):
            return None
        anchor = Matrix(np.reshape(record["anchor"], (4, 4)).tolist())
        return cls(Camera.from_json(json.loads(record["camera"])), record["height"], anchor)

    def store(self, owned: Owned) -> None:
        """The camera is stored by its builder, with the rest of the calibration."""
        owned.record["height"] = self.height
        owned.record["anchor"] = np.ravel(self.anchor).tolist()

    @property
    def position(self) -> Vector:
        return self.anchor @ Vector((0, 0, self.height))

    @property
    def pose(self) -> Matrix:
        """Of a Blender camera. It is not scaled, as that would scale its clipping distances."""
        rotation = self.anchor.to_quaternion().to_matrix() @ orientation(self.camera)
        return Matrix.LocRotScale(self.position, rotation, None)

    def ray(self, pixel: Pixel) -> Vector:
        """The unit direction that a pixel looks in."""
        ray = self.camera.unproject(*np.array(pixel, np.float32)[:, None])[0]
        return (self.anchor.to_3x3() @ Vector(ray)).normalized()

    def pixel(self, point: Vector) -> Pixel:
        """Where a point shows. One behind the camera lands far outside the frame."""
        ray = self.anchor.to_3x3().inverted() @ (point - self.position)
        x, y = self.camera.project(np.array([ray], np.float32))
        return float(x[0]), float(y[0])
