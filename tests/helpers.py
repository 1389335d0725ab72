import numpy as np
from hypothesis import strategies as st
from pano_extrapolate.core.camera import Camera
from PIL import Image

cameras = st.builds(
    Camera,
    width=st.integers(48, 160),
    height=st.integers(48, 160),
    hfov_deg=st.floats(15, 130),
    pitch_deg=st.floats(-60, 60),
    roll_deg=st.floats(-30, 30),
    shift_x=st.floats(-0.2, 0.2),
    shift_y=st.floats(-0.2, 0.2),
)


def codes(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def room_distance(rays, half=(3.0, 4.0), floor=1.0, ceiling=0.8):
    """The exact distance along each ray, in its own lengths, to a box round the camera."""
    reach = np.where(rays > 0, [*half, ceiling], [*half, floor])
    return (reach / np.maximum(np.abs(rays), 1e-9)).min(-1).astype(np.float32)
