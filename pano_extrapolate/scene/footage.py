"""The clip in the rig: behind the camera, in the compositor, and on the timeline.

The scene's frames have the clip's own numbers, plus a `shift` if a Movie Clip starts elsewhere.
"""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
from mathutils import Matrix

from ..core.environment.description import Environment
from ..core.environment.footage import ClipLink
from ..core.errors import PanoError
from .camera_track import animate_camera
from .clip_nodes import adapt_plate_node
from .colour_spaces import LINEAR, SRGB, choose
from .compositor_tree import find_tree
from .masks import HOLDOUT_MATTE
from .owned import Owned, parts_of
from .shutter import set_shutter
from .viewpoint import Viewpoint

CLIP = "Clip"  # the image's role
LINKED = ("MOVIE", "SEQUENCE")
# Blender's names for the colour spaces of other primaries than Rec. 709's.
LINEAR_SPACES = {
    "ap0": "ACES2065-1",
    "ap1": "ACEScg",
    "rec2020": "Linear Rec.2020",
    "p3d65": "Linear DCI-P3 D65",
    "egamut": "Linear FilmLight E-Gamut",
}
DISPLAY_SPACES = {"rec2020": "Rec.2020", "p3d65": "Display P3"}


def link_image(owned: Owned, role: str, link: ClipLink) -> bpy.types.Image:
    """A movie or a sequence, in the data-block that has this role."""
    image = owned.part(role, lambda name: bpy.data.images.new(name, 1, 1))
    if image.packed_file:
        image.unpack(method="REMOVE")
    image.source = "MOVIE" if link.is_movie else "SEQUENCE"
    path = _relative(link.path, Path(bpy.data.filepath).parent) if bpy.data.filepath else link.file
    if image.filepath != path:
        image.filepath = path
    special, usual = (LINEAR_SPACES, LINEAR) if link.is_linear else (DISPLAY_SPACES, SRGB)
    spaces = (special[link.primaries], *usual) if link.primaries in special else usual
    choose(partial(setattr, image.colorspace_settings, "name"), spaces)
    if link.decoding:
        image.colorspace_settings.is_data = True
    return image


def link_matte(owned: Owned, link: ClipLink) -> None:
    """A holdout that moves with the clip."""
    link_image(owned, HOLDOUT_MATTE, link).colorspace_settings.is_data = True


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, another drive has no relative path
        return "//" + Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return str(path)


def link_from(scene: bpy.types.Scene, folder: Path) -> None:
    """Make the rig's links relative to the folder that a new file is about to be saved for."""
    for part in parts_of(scene).values():
        if isinstance(part, bpy.types.Image) and part.source in LINKED:
            part.filepath_raw = _relative(Path(part.filepath), folder)


def play(user: bpy.types.ImageUser | bpy.types.Node, link: ClipLink, start: int) -> None:
    """Show the link's first frame at the scene's frame `start`."""
    user.frame_duration = len(link.numbers)
    user.frame_start = start
    user.frame_offset = link.first - 1
    user.use_auto_refresh = True


def _show_behind(lens: bpy.types.Camera, owned: Owned, link: ClipLink, start: int) -> None:
    clip = owned.get(CLIP)
    ours = (each for each in lens.background_images if each.image in (clip, owned.get("Plate")))
    background = next(ours, None) or lens.background_images.new()
    if background.image is None:
        background.alpha = 1
    background.image = clip
    play(background.image_user, link, start)
    lens.show_background_images = True


def hide_clip(owned: Owned) -> None:
    """From behind each of the scene's cameras, the artist's own included."""
    clip = owned.get(CLIP)
    lenses = {obj.data for obj in owned.scene.objects if obj.type == "CAMERA"} if clip else ()
    for lens in lenses:
        for background in [each for each in lens.background_images if each.image == clip]:
            lens.background_images.remove(background)


def _poses(source: Environment, first: Viewpoint) -> list[Matrix]:
    return [
        replace(
            first,
            camera=frame.camera,
            height=0,
            anchor=first.anchor @ Matrix.Translation(frame.position),
        ).pose
        for frame in source.frames
    ]


def _start_of(link: ClipLink | None, shift: int) -> int:
    """The scene's frame that shows the clip's first."""
    return link.first + shift if link else 1


def build_footage(
    owned: Owned,
    source: Environment,
    viewpoint: Viewpoint,
    shift: int,
    artists_camera: bpy.types.Object | None,
) -> None:
    """Once the camera is built. For a still it takes away what a clip has left."""
    link = source.clip
    start = _start_of(link, shift)
    animate_camera(owned, _poses(source, viewpoint), start)
    if link is None:
        hide_clip(owned)
        owned.discard(CLIP)
        return
    if not artists_camera and len({frame.camera.hfov_deg for frame in source.frames}) > 1:
        raise PanoError("the camera's path zooms: import that camera, and use the scene's camera")
    link_image(owned, CLIP, link)
    _show_behind(owned.get("Camera").data, owned, link, start)
    if artists_camera and not artists_camera.data.library:
        shown = [each.clip or each.image for each in artists_camera.data.background_images]
        if not any(shown) or owned.get(CLIP) in shown:
            _show_behind(artists_camera.data, owned, link, start)


def _set_timeline(owned: Owned, link: ClipLink, start: int) -> None:
    scene = owned.scene
    owned.borrow("frame_end", scene.frame_end)  # before a later start pushes it on
    owned.borrow("frame_start", start)
    owned.borrow("frame_end", start + len(link.numbers) - 1)
    if link.rate:
        whole = max(round(link.rate), 1)
        owned.borrow("render.fps", whole)
        owned.borrow("render.fps_base", whole / link.rate)


def _play_in_compositor(owned: Owned, source: Environment, start: int) -> None:
    if not (tree := find_tree(owned.scene)):
        return
    links = {owned.get(CLIP): source.clip, owned.get(HOLDOUT_MATTE): source.holdout_clip}
    adapt_plate_node(owned, tree, links)
    for node in tree.nodes:
        if node.type == "IMAGE" and node.image and (shown := links.get(node.image)):
            play(node, shown, start)


def play_footage(owned: Owned, source: Environment, shift: int, takes_over: bool) -> None:
    """Once the compositor is built. Unless the rig takes over, the artist's range may stay."""
    link = source.clip
    start = _start_of(link, shift)
    _play_in_compositor(owned, source, start)
    if not link:
        owned.record.pop("frames", None)
        return
    frames = [start, link.last + shift]
    if takes_over or list(owned.record.get("frames", ())) != frames:
        tracking = source.calibration["tracking"]
        _set_timeline(owned, link, start)
        set_shutter(owned, tracking["shutter"], tracking.get("readout", 0))
    owned.record["frames"] = frames
    scene = owned.scene
    is_in_range = frames[0] <= scene.frame_current <= frames[1]
    scene.frame_set(scene.frame_current if is_in_range else start)
