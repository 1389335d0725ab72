"""A photo of a mirror ball, traced exactly."""

import numpy as np
from pano_extrapolate.core.geometry import sphere


def photo_of_ball(panorama, camera, pixel, radius_deg):
    """Linear light. The ball's centre is behind `pixel`, and it reflects 65%."""
    rays = camera.rays()
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    centre = rays[pixel[1], pixel[0]]
    radius = np.sin(np.radians(radius_deg))
    along = (rays.astype(float) @ centre)[..., None]
    depth_squared = along**2 - 1 + radius**2
    normals = (rays * (along - np.sqrt(np.abs(depth_squared))) - centre) / radius
    reflected = rays - 2 * (rays * normals).sum(-1, keepdims=True) * normals
    ball = 0.65 * sphere.sample(panorama, reflected)
    return np.where(depth_squared > 0, ball, camera.view(panorama))
