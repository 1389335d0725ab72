import sys

import numpy as np
from hypothesis import strategies as st
from pano_extrapolate.core.geometry.camera import Camera
from PIL import Image

from pano_extrapolate.cli.main import main

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
bpy = sys.modules.get("bpy")  # conftest has loaded it, if this Python has it
buttons = bpy and bpy.ops.pano_extrapolate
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


def run(*arguments):
    return main([str(argument) for argument in arguments])


def press(plate):
    assert buttons.extrapolate_environment(filepath=str(plate)) == {"FINISHED"}


def render(path):
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return codes(path)


def snapshot(scene):
    """What the rig must leave as it found it."""
    kinds = "objects meshes images materials worlds lights cameras collections node_groups actions"
    view = scene.view_settings
    lamp = bpy.data.objects["Light"]
    tree = scene.node_tree if bpy.app.version < (5, 0) else scene.compositing_node_group
    return (
        {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds.split()},
        (scene.world, scene.camera, scene.render.engine, scene.render.resolution_x),
        (view.view_transform, view.look, view.exposure, lamp.hide_render, lamp.hide_viewport),
        tree and [(node.name, node.mute) for node in tree.nodes],
    )
