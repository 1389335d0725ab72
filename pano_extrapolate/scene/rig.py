"""The rig: camera, world, lights, set and compositor. It is updated in place."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ..core.environment.description import Environment
from ..core.errors import PanoError
from .camera import match_lens
from .camera_track import track_of
from .carrying import Carrier
from .compositor import ensure_compositor
from .depth_of_field import match_focus
from .edits import EditGuard, remember
from .footage import CLIP, build_footage, link_matte, play_footage
from .lights import build_lights
from .masks import HOLDOUT_MATTE, MASKS
from .migration import migrate
from .owned import Owned, has_rig, plate_id
from .removal import remove_rig
from .set_mesh import build_set, needs_light_tree
from .shade import build_shade_caster, build_shade_maps
from .shaders import Projection
from .surroundings import build_surroundings, show_preview
from .takeover import set_up_render, switch_off_lights, take_over_camera, take_over_world
from .units import units_per_metre
from .viewpoint import Viewpoint
from .world import build_world

CAMERA_ROLES = ("Camera", "Camera Data")


def build_rig(
    scene: bpy.types.Scene,
    layer: bpy.types.ViewLayer,
    source: Environment,
    anchor: Matrix,
    fast_outdoor: bool = False,
    frames: dict[int, float] | None = None,
    keep_render_settings: bool = False,
    rebuild: Collection[str] = (),
    matched_camera: bpy.types.Object | None = None,
    frame_shift: int = 0,
) -> None:
    """Build the rig, or bring it up to date.

    `anchor` moves it along the ground and turns it about z, to stand under `matched_camera` if
    there is one. `frames` are blends to bake. Parts that the artist has edited are held back,
    unless their roles are in `rebuild` or the photo is new: then they are set aside.
    `frame_shift` leads from a clip's own frame numbers to the scene's.
    """
    is_new = not has_rig(scene)
    afresh = is_new or plate_id(scene) != source.plate_id
    if afresh and not source.plate:
        raise PanoError("the rig was changed during the job: press the button again")
    takes_over = afresh or not keep_render_settings
    scaled = anchor @ Matrix.Scale(units_per_metre(scene), 4)
    viewpoint = Viewpoint(source.camera, source.camera_height, scaled)
    owned = Owned(scene)
    _begin(owned, matched_camera, takes_over)
    # For a clip, a camera that the artist has tracked stays the scene's.
    tracked = matched_camera if source.clip and matched_camera != owned.get("Camera") else None
    try:
        with EditGuard(scene, rebuild, afresh) as guard:
            # Round a camera that the artist has matched, their own objects are right as they are.
            placed_only = bool(matched_camera)
            carrier = (
                None if afresh else Carrier(owned, layer, viewpoint, source.slope, placed_only)
            )
            if is_new:
                switch_off_lights(owned)
            if takes_over:
                set_up_render(owned, source.camera)
            _choose_light_sampling(owned, source, fast_outdoor, takes_over)
            _build_parts(guard, source, viewpoint, fast_outdoor, frames or {}, afresh)
            build_footage(guard, source, viewpoint, frame_shift, tracked)
    except (PanoError, RuntimeError) as error:
        if is_new:
            remove_rig(scene)
        raise PanoError(str(error).strip()) from error
    if takes_over:
        take_over_world(owned, owned.get("World"))
        take_over_camera(owned, tracked or owned.get("Camera"))
    owned.borrow(f"{layer.path_from_id()}.cycles.use_pass_shadow_catcher", True)
    ensure_compositor(owned, layer.name, owned.get(CLIP) or owned.get("Plate"), source)
    play_footage(owned, source, frame_shift, takes_over)
    _record(owned, source, viewpoint)
    if carrier:
        carrier.set_down()


def _begin(owned: Owned, matched_camera: bpy.types.Object | None, takes_over: bool) -> None:
    migrate(owned)
    if takes_over:
        owned.record.pop("kept", None)
    owned.record.pop("matched_camera", None)
    if matched_camera and matched_camera == owned.get("Camera"):
        remember(owned, *CAMERA_ROLES)  # the edits to it are what the rest is about to follow
    elif matched_camera:
        owned.record["matched_camera"] = matched_camera


def _choose_light_sampling(
    owned: Owned, source: Environment, fast_outdoor: bool, takes_over: bool
) -> None:
    """The light tree is slow, but a live update may bring lights that are noisy without it."""
    is_needed = needs_light_tree(source, fast_outdoor)
    if takes_over or is_needed:
        owned.borrow("cycles.use_light_tree", is_needed)


def _build_parts(
    owned: Owned,
    source: Environment,
    viewpoint: Viewpoint,
    fast_outdoor: bool,
    frames: dict[int, float],
    afresh: bool,
) -> None:
    anchor = viewpoint.anchor
    if source.plate:
        owned.image("Plate", source.folder / source.plate)
    surroundings = build_surroundings(owned, source, frames)
    build_world(owned, source, anchor.to_euler().z, fast_outdoor)
    camera = _build_camera(owned, viewpoint)
    match_focus(camera.data, source.focus, anchor.median_scale)
    if not source.clip:
        _show_plate(camera.data, owned.get("Plate"))
    _build_masks(owned, source, afresh)
    shade_maps = build_shade_maps(owned, source)
    projection = Projection(source, owned.get("Plate"), surroundings, shade_maps)
    build_set(owned, source, projection, anchor, fast_outdoor)
    build_lights(owned, source, anchor, afresh)
    build_shade_caster(owned, source, anchor)


def _build_masks(owned: Owned, source: Environment, afresh: bool) -> None:
    for role, mask in MASKS.items():
        if mask.is_estimated:
            owned.image(role, source.mattes[mask.option])
        elif afresh:
            owned.discard(role)
    if source.holdout_clip:
        link_matte(owned, source.holdout_clip)
    elif holdout := source.mattes.get("holdout"):
        owned.image(HOLDOUT_MATTE, holdout, is_data=True)
    else:
        owned.discard(HOLDOUT_MATTE)


def _record(owned: Owned, source: Environment, viewpoint: Viewpoint) -> None:
    anchor = viewpoint.anchor
    viewpoint.store(owned)
    owned.record["camera"] = json.dumps(source.calibration)
    owned.record["sources"] = json.dumps(source.sources)
    owned.record["plate_id"] = source.plate_id
    owned.record["foot"] = anchor @ Vector(source.foot)
    owned.record["turn"] = anchor.to_euler().z
    owned.record["radius"] = source.radius * anchor.median_scale


def _build_camera(owned: Owned, viewpoint: Viewpoint) -> bpy.types.Object:
    camera = owned.object("Camera", bpy.data.cameras.new)
    camera.matrix_basis = viewpoint.pose
    match_lens(camera.data, viewpoint.camera, viewpoint.anchor.median_scale)
    return camera


def _show_plate(lens: bpy.types.Camera, plate: bpy.types.Image) -> None:
    if all(background.image != plate for background in lens.background_images):
        background = lens.background_images.new()
        background.image = plate
        background.alpha = 1
    lens.show_background_images = True


def aim_camera(
    scene: bpy.types.Scene, hfov: float, pitch: float, roll: float, height: float, **lens: Any
) -> None:
    """Move the camera alone, until the rest of the rig can follow.

    `height` is in scene units. `lens` has any of `Camera`'s shift and distortion.
    """
    with EditGuard(scene, roles=CAMERA_ROLES) as owned:
        camera = owned.get("Camera")
        if camera and not track_of(camera) and (built := Viewpoint.of(scene)):
            aimed = replace(built.camera, hfov_deg=hfov, pitch_deg=pitch, roll_deg=roll, **lens)
            _build_camera(owned, Viewpoint(aimed, height / built.anchor.median_scale, built.anchor))


def preview_surroundings(scene: bpy.types.Scene, folder: Path) -> None:
    """Show a quick panorama, until the rest of the rig can follow."""
    with EditGuard(scene) as owned:
        show_preview(owned, folder)
