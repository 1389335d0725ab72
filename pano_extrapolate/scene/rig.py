"""The rig: camera, world, key light, environment mesh and compositor. It is updated in place."""

import json
import math

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.colour import Mask
from ..core.depth.mesh import Mesh
from ..core.environment import Environment
from ..core.lighting.key import KeyLight
from .camera import match_camera
from .compositor import build_compositor, over_plate, remove_compositor
from .owned import Owned, has_rig
from .shaders import build_surface, build_world

SETTINGS = {
    "render.engine": "CYCLES",
    "render.resolution_percentage": 100,
    "render.pixel_aspect_x": 1.0,
    "render.pixel_aspect_y": 1.0,
    "render.film_transparent": True,
    "render.use_compositing": True,
    "render.compositor_device": "CPU",  # the GPU one aborts Blender on a machine without EGL
    "render.dither_intensity": 0.0,
    "cycles.use_denoising": True,
    "cycles.caustics_reflective": False,
    "cycles.caustics_refractive": False,
    "view_settings.look": "None",
    "view_settings.exposure": 0.0,
    "view_settings.gamma": 1.0,
    "view_settings.use_curve_mapping": False,
    "view_settings.use_white_balance": False,
}
PLAIN_VIEWS = ("Standard", "Un-tone-mapped")  # in Blender's colour configuration, and in ACES's
INDIRECT_RAYS = ("diffuse", "glossy", "transmission", "volume_scatter", "shadow")


def build_rig(
    scene: bpy.types.Scene, layer: bpy.types.ViewLayer, source: Environment, anchor: Matrix
) -> None:
    """`anchor` moves the rig along the ground and turns it about z."""
    is_new, owned = not has_rig(scene), Owned(scene)
    if is_new:
        _switch_off_lights(owned)
    plate = owned.image("Plate", str(source.plate))
    ambient = owned.image("Ambient", str(source.ambient))
    ground_light = owned.image("Ground Light", str(source.ground_light))

    world = owned.part("World", bpy.data.worlds.new)
    build_world(world, ambient, anchor.to_euler().z)
    owned.borrow("world", world)
    owned.borrow("camera", _build_camera(owned, source, plate))
    materials = [owned.part(role, bpy.data.materials.new) for role in ("Upright", "Ground")]
    for material, light in zip(materials, (None, ground_light), strict=True):
        build_surface(material, source, plate, ambient, light)
    _build_key_light(owned, source.key, _build_set(owned, source.mesh, materials))
    for role in ("Camera", "Key Light", "Set", "Skirts"):
        owned.get(role).matrix_basis = anchor @ owned.get(role).matrix_basis
    _set_up_render(owned, layer, source)
    build_compositor(owned, layer.name, over_plate(plate))
    owned.record["camera"] = json.dumps(source.calibration.to_json())
    owned.record["foot"] = anchor @ Vector(source.placement.foot)
    owned.record["turn"], owned.record["radius"] = anchor.to_euler().z, source.placement.radius


def remove_rig(scene: bpy.types.Scene) -> None:
    """Put the scene back as the artist had it."""
    owned = Owned(scene)
    remove_compositor(scene)
    for light in filter(None, owned.record["switched_off"].values()):
        light.hide_render = light.hide_viewport = False
    owned.release()


def _switch_off_lights(owned: Owned) -> None:
    """Lamps that are not in the photo, such as the default one, would brighten the plate."""
    lights = [o for o in owned.scene.objects if o.type == "LIGHT" and not o.hide_render]
    owned.record["switched_off"] = {str(index): light for index, light in enumerate(lights)}
    for light in lights:
        light.hide_render = light.hide_viewport = True


def _build_camera(owned: Owned, source: Environment, plate: bpy.types.Image) -> bpy.types.Object:
    camera = owned.object("Camera", bpy.data.cameras.new)
    match_camera(camera, source.camera, (0, 0, source.camera_height))
    camera.data.background_images.clear()
    background = camera.data.background_images.new()
    background.image, background.alpha = plate, 1
    camera.data.show_background_images = True
    return camera


def _fill(
    obj: bpy.types.Object, mesh: Mesh, chosen: Mask, materials: list[bpy.types.Material]
) -> None:
    used, corners = np.unique(mesh.faces[chosen], return_inverse=True)
    data, count = obj.data, int(chosen.sum())
    data.clear_geometry()
    data.vertices.add(len(used))
    data.loops.add(3 * count)
    data.polygons.add(count)
    data.vertices.foreach_set("co", mesh.vertices[used].ravel())
    data.loops.foreach_set("vertex_index", corners.ravel().astype(np.int32))
    data.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.int32))
    data.materials.clear()
    for material in materials:
        data.materials.append(material)
    data.polygons.foreach_set("material_index", mesh.is_ground[chosen].astype(np.int32))
    data.update(calc_edges=True)
    obj.matrix_basis = Matrix.Identity(4)
    obj.is_shadow_catcher, obj.display_type = True, "BOUNDS"  # solid, it would hide the plate


def _build_set(owned: Owned, mesh: Mesh, materials: list[bpy.types.Material]) -> bpy.types.Object:
    """Skirts hide objects from the camera, but as they are not real they leave light alone."""
    surfaces, skirts = (owned.object(role, bpy.data.meshes.new) for role in ("Set", "Skirts"))
    _fill(surfaces, mesh, ~mesh.is_skirt, materials)
    _fill(skirts, mesh, mesh.is_skirt, materials)
    for kind in INDIRECT_RAYS:
        setattr(skirts, f"visible_{kind}", False)
    return surfaces


def _build_key_light(owned: Owned, key: KeyLight, surfaces: bpy.types.Object) -> None:
    """The set casts no shadow from it: real shadows are in the plate, and a wall may be wrong."""
    lamp = owned.object("Key Light", lambda name: bpy.data.lights.new(name, "SUN"))
    lamp.location = Vector(key.direction) * 5
    x, y, z = key.direction.tolist()
    lamp.rotation_euler = math.atan2(math.hypot(x, y), z), 0, math.atan2(x, -y)
    lamp.data.energy = strongest = float(key.irradiance.max())
    lamp.data.color = key.irradiance / max(strongest, 1e-12)
    lamp.data.angle = math.radians(2 * key.radius_deg)
    lamp.is_shadow_catcher = True
    blockers = owned.part("Key Light Blockers", bpy.data.collections.new)
    if surfaces.name not in blockers.objects:
        blockers.objects.link(surfaces)
    blockers.collection_objects[0].light_linking.link_state = "EXCLUDE"
    lamp.light_linking.blocker_collection = blockers


def _set_up_render(owned: Owned, layer: bpy.types.ViewLayer, source: Environment) -> None:
    size = {"render.resolution_x": source.camera.width, "render.resolution_y": source.camera.height}
    for path, value in (SETTINGS | size).items():
        owned.borrow(path, value)
    owned.borrow(f"{layer.path_from_id()}.cycles.use_pass_shadow_catcher", True)
    for view in PLAIN_VIEWS:
        try:
            owned.borrow("view_settings.view_transform", view)
            break
        except TypeError:  # the only way that Blender tells which views there are
            continue
