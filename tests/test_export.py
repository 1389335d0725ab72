"""Handing the rig to other renderers, as USD and glTF."""

import json
import math
import struct
from dataclasses import replace
from pathlib import Path

import bpy
import known_room
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from helpers import buttons, press, run
from hypothesis import given
from hypothesis import strategies as st
from known_room import CAMERA, HEIGHT, build, describe, empty_scene
from mathutils import Matrix, Vector
from pano_extrapolate.core.environment.shade_tiles import MOST_TILES, shade_casters
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.mesh import panorama_uvs
from pano_extrapolate.core.imaging.colour import to_bytes
from pano_extrapolate.core.io.files import read_exr
from pano_extrapolate.core.lighting.key import split_key
from pano_extrapolate.core.lighting.shade import Shade

from pano_extrapolate.outputs.export import export_scene
from pano_extrapolate.scene.camera import set_resolution
from pano_extrapolate.scene.key_light import towards
from pano_extrapolate.scene.nodes import cleared
from pano_extrapolate.scene.owned import part_of
from pano_extrapolate.scene.render import render_passes, use_draft_quality
from pano_extrapolate.scene.shade import CASTER

ANCHOR = Matrix.Translation((2, -1, 0)) @ Matrix.Rotation(0.9, 4, "Z")
BALL = ANCHOR @ Vector((0.2, 2.2, 0.3))
BALL_RADIUS = 0.3


def export(folder, *formats):
    export_scene(bpy.context.scene, bpy.context.view_layer, folder, formats)


def of_type(kind):
    (obj,) = (obj for obj in bpy.context.scene.objects if obj.type == kind)
    return obj


def load(path):
    """Into an empty scene. It needs a world, as Blender's USD importer does not make one."""
    scene = empty_scene()
    scene.world = bpy.data.worlds.new("World")
    if path.suffix == ".usdz":
        bpy.ops.wm.usd_import(filepath=str(path))
    else:
        bpy.ops.import_scene.gltf(filepath=str(path), export_import_convert_lighting_mode="COMPAT")
    if (beside := path.with_name("scene_panorama.exr")).exists() and path.suffix == ".glb":
        nodes = cleared(scene.world)
        picture = nodes("ShaderNodeTexEnvironment", image=bpy.data.images.load(str(beside)))
        nodes.add("ShaderNodeOutputWorld", {0: nodes("ShaderNodeBackground", {0: picture})})
    scene.view_layers[0].update()
    return scene


def gltf_record(path):
    content = path.read_bytes()
    (length,) = struct.unpack_from("<I", content, 12)
    return json.loads(content[20 : 20 + length])


def add_ball(units=1):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=BALL_RADIUS * units, location=BALL * units)
    mesh = bpy.context.object.data
    mesh.materials.append(bpy.data.materials.new("Grey"))
    nodes = cleared(mesh.materials[0])
    matt = {"IOR": 1, "Specular IOR Level": 0}  # USD keeps the first, and glTF the second
    grey = nodes("ShaderNodeBsdfPrincipled", {"Base Color": (0.18, 0.18, 0.18, 1)} | matt)
    nodes.add("ShaderNodeOutputMaterial", {0: grey})


def photograph(units=1):
    """The picture, and which of its pixels are well inside the ball."""
    scene = bpy.context.scene
    scene.camera = of_type("CAMERA")
    set_resolution(scene, CAMERA.width, CAMERA.height)
    use_draft_quality(scene, samples=32)
    scene.render.use_compositing = False
    u, v, depth = world_to_camera_view(scene, scene.camera, BALL * units)
    y, x = np.mgrid[: CAMERA.height, : CAMERA.width] + 0.5
    reach = 0.8 * BALL_RADIUS * units / depth * CAMERA.focal
    on_ball = np.hypot(x - u * CAMERA.width, y - (1 - v) * CAMERA.height) < reach
    return to_bytes(render_passes(scene)["Combined"][..., :3]).astype(int), on_ball


@pytest.mark.slow
@pytest.mark.parametrize("file", ["scene.usdz", "scene.glb"])
@pytest.mark.parametrize("roofed", [True, False])
def test_the_file_lights_a_grey_ball_as_the_edited_rig_does(
    tmp_path, record_property, file, roofed
):
    empty_scene()
    lamp = part_of(build(describe(tmp_path, roofed=roofed), ANCHOR), "Key Light")
    lamp.rotation_euler.z += 1
    lamp.data.color = (1, 0.7, 0.5)
    add_ball()
    export(tmp_path, "usd" if file.endswith("usdz") else "glb")
    in_rig, on_ball = photograph()
    load(tmp_path / file)
    imported, on_imported_ball = photograph()
    error = np.abs(imported - in_rig)[on_ball].mean()
    record_property("error", float(error))
    assert on_ball.sum() > 150 and (on_ball != on_imported_ball).sum() <= 2
    assert error <= 5
    beside_ball = np.s_[:, :20]
    assert np.abs(imported - to_bytes(CAMERA.view(known_room.DOME)))[beside_ball].mean() <= 2


def error_on_ball(folder, file, in_rig):
    load(folder / file)
    imported, on_ball = photograph()
    return np.abs(imported - in_rig)[on_ball].mean()


@pytest.mark.slow
@pytest.mark.parametrize("units", [1, 100])
def test_a_rooms_lamps_light_the_ball_in_both_formats(tmp_path, record_property, units):
    empty_scene().unit_settings.scale_length = 1 / units
    anchor = Matrix.Translation(ANCHOR.translation * units) @ ANCHOR.to_3x3().to_4x4()
    build(describe(tmp_path, known_room.LAMPLIGHT), anchor)
    add_ball(units)
    export(tmp_path, "usd", "glb")
    in_rig, _ = photograph(units)
    errors = {file: error_on_ball(tmp_path, file, in_rig) for file in ("scene.usdz", "scene.glb")}
    record_property("errors", {file: float(error) for file, error in errors.items()})
    assert max(errors.values()) <= 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shaded_columns", "level"), [(96, 0), (47, 0), (96, 128)], ids=["full", "edge", "half"]
)
def test_the_plates_real_shadows_fall_on_the_exported_ball(
    tmp_path, record_property, shaded_columns, level
):
    empty_scene()
    sunlit = np.full((CAMERA.height, CAMERA.width), 255, np.uint8)
    sunlit[8:, -shaded_columns:] = level
    caster = part_of(build(describe(tmp_path, roofed=False, sunlit=sunlit), ANCHOR), CASTER)
    add_ball()
    export(tmp_path, "usd")
    in_rig, on_ball = photograph()
    caster.hide_render = True
    assert np.abs(photograph()[0] - in_rig)[on_ball].mean() > 12
    error = error_on_ball(tmp_path, "scene.usdz", in_rig)
    record_property("error", float(error))
    assert error <= 5


def test_casters_are_at_their_real_height_or_near_and_never_too_many():
    sun = known_room.SUN.direction
    eye = np.array([0, 0, HEIGHT])
    dark = np.zeros((4, 6), np.float32)

    def heights(caster_height, balls):
        shade = Shade(CAMERA, dark, dark + caster_height)
        return shade_casters(shade, eye, sun, balls, 0.05).mean(1)[:, 2]

    ball = np.array([0, 2, 0.3]), 0.3
    assert heights(0.9, [ball]) == pytest.approx(0.9, abs=0.01)
    assert heights(50, [ball]).mean() == pytest.approx(0.3 + (0.3 + 3 * HEIGHT) * sun[2], abs=0.01)
    crowd = [(np.array([x, y, 1]), 1) for x in range(-30, 30, 3) for y in range(-30, 30, 3)]
    assert 0 < len(heights(50, crowd)) <= 2.1 * MOST_TILES


@pytest.mark.parametrize("kind", ["usd", "glb"])
@pytest.mark.parametrize("metres_per_unit", [1, 0.01])
def test_the_file_is_in_metres_and_holds_what_renders(tmp_path, kind, metres_per_unit):
    scene = empty_scene()
    scene.unit_settings.scale_length = metres_per_unit
    build(describe(tmp_path))
    for name in ("Shown", "Hidden"):
        bpy.ops.mesh.primitive_cube_add(size=0.1)
        bpy.context.object.name = bpy.context.object.data.name = name
        bpy.context.object.hide_render = name == "Hidden"
    export(tmp_path, kind)
    scene = load(next(tmp_path.glob(f"scene.{kind}*")))
    names = " ".join(obj.name for obj in scene.objects)
    assert "Shown" in names and "Hidden" not in names and "Set" in names
    assert np.allclose(of_type("CAMERA").matrix_world.translation, (0, 0, HEIGHT), atol=1e-4)
    assert np.allclose(towards(of_type("LIGHT")), known_room.SUN.direction, atol=1e-4)
    assert of_type("LIGHT").data.energy == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize("kind", ["usd", "glb"])
def test_a_distorting_lens_is_exported_as_its_pinhole(tmp_path, kind):
    empty_scene()
    source = describe(tmp_path)
    frame = replace(source.frames[0], camera=replace(source.camera, distortion=-0.1))
    solved = source.calibration | {"distortion": -0.1}
    lens = build(replace(source, frames=(frame,), calibration=solved)).camera.data
    export(tmp_path, kind)
    assert lens.type == "PANO"
    scene = load(next(tmp_path.glob(f"scene.{kind}*")))
    set_resolution(scene, CAMERA.width, CAMERA.height)
    camera = of_type("CAMERA")
    u, v, _ = world_to_camera_view(
        scene, camera, camera.matrix_world.translation + Vector(CAMERA.rays()[5, 7])
    )
    assert (u * CAMERA.width, (1 - v) * CAMERA.height) == pytest.approx((7.5, 5.5), abs=0.05)


@pytest.mark.parametrize("kind", ["usd", "glb"])
def test_a_moving_camera_is_exported_with_its_path(tmp_path, kind):
    empty_scene()
    scene = build(describe(tmp_path))
    scene.frame_end = 3
    for frame in (1, 2, 3):
        scene.camera.location.x = frame**2
        scene.camera.keyframe_insert("location", frame=frame)
    scene.frame_set(2)
    export(tmp_path, kind)
    assert scene.frame_current == 2
    scene = load(next(tmp_path.glob(f"scene.{kind}*")))
    for frame in (1, 2, 3):
        scene.frame_set(frame)
        assert np.allclose(
            of_type("CAMERA").matrix_world.translation, (frame**2, 0, HEIGHT), atol=1e-4
        )


def test_the_sun_is_let_in_along_a_moving_objects_path(tmp_path):
    empty_scene()
    scene = build(describe(tmp_path))
    add_ball()
    ball = bpy.context.object
    ball.location = (2, 3, BALL_RADIUS)
    ball.keyframe_insert("location", frame=1)
    ball.location = (2, -2, BALL_RADIUS)
    ball.keyframe_insert("location", frame=5)
    scene.frame_end = 5
    scene.frame_set(1)
    export(tmp_path, "glb")
    assert scene.frame_current == 1
    scene = load(tmp_path / "scene.glb")
    ball = next(obj for obj in scene.objects if "Sphere" in obj.name)
    scene.frame_set(5)
    assert ball.matrix_world.translation.y == pytest.approx(-2, abs=1e-3)
    bpy.data.objects.remove(ball)
    graph = bpy.context.evaluated_depsgraph_get()
    is_shaded = [
        scene.ray_cast(graph, (2, y, BALL_RADIUS), known_room.SUN.direction.tolist())[0]
        for y in (3, 0.5, -2, -3.8)
    ]
    assert is_shaded == [False, False, False, True]


def state():
    kinds = "objects meshes images materials worlds lights collections"
    scene = bpy.context.scene
    return (
        {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds.split()},
        [(obj.name, obj.select_get(), obj.mode, obj.matrix_world.copy()) for obj in scene.objects],
        (scene.world, scene.camera, bpy.context.view_layer.objects.active),
        [(image.filepath, image.colorspace_settings.name) for image in bpy.data.images],
    )


def test_an_export_leaves_the_scene_as_it_was_even_if_it_fails(tmp_path):
    empty_scene()
    build(describe(tmp_path, known_room.LAMPLIGHT))
    add_ball()
    bpy.ops.object.mode_set(mode="EDIT")
    before = state()
    export(tmp_path, "usd", "glb")
    assert state() == before
    with pytest.raises(PanoError, match="could not be written"):
        export(tmp_path / "scene.glb" / "inside_a_file", "usd")
    assert state() == before


def test_the_artists_edits_to_the_set_are_exported(tmp_path):
    empty_scene()
    surfaces = part_of(build(describe(tmp_path)), "Set")
    surfaces.data.materials.append(bpy.data.materials.new("Rug"))
    floor = next(face for face in surfaces.data.polygons if face.center.z == 0)
    floor.material_index = len(surfaces.data.materials) - 1
    surfaces.data.vertices[floor.vertices[0]].co.z = -7
    export(tmp_path, "glb")
    record = gltf_record(tmp_path / "scene.glb")
    glowing = {"Set Panorama", "Set Plate", "Set Highlights"}
    assert {each["name"] for each in record["materials"]} == {*glowing, "Rug"}
    assert min(each["min"][1] for each in record["accessors"] if "min" in each) == -7


@pytest.mark.slow
def test_blenders_own_exporters_keep_the_lamp_and_the_panorama(tmp_path):
    empty_scene()
    build(describe(tmp_path), ANCHOR)
    bpy.ops.export_scene.gltf(
        filepath=str(tmp_path / "own.glb"),
        export_lights=True,
        export_import_convert_lighting_mode="COMPAT",
    )
    record = gltf_record(tmp_path / "own.glb")
    (light,) = record["extensions"]["KHR_lights_punctual"]["lights"]
    assert np.allclose(np.multiply(light["color"], light["intensity"]), known_room.SUN.irradiance)
    assert any("emissiveTexture" in material for material in record["materials"])

    bpy.ops.wm.usd_export(filepath=str(tmp_path / "own.usdz"))
    scene = load(tmp_path / "own.usdz")
    for obj in scene.objects:
        obj.hide_render = obj.type != "CAMERA"
    assert np.abs(photograph()[0] - to_bytes(CAMERA.view(known_room.DOME))).mean() <= 1


@pytest.mark.slow
def test_a_rig_from_an_older_release_is_exported_with_its_light(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/rig_0.1.0.blend"))
    energy = part_of(bpy.context.scene, "Key Light").data.energy
    before = state()
    export(tmp_path, "usd", "glb")
    assert state() == before
    (light,) = gltf_record(tmp_path / "scene.glb")["extensions"]["KHR_lights_punctual"]["lights"]
    assert light["intensity"] == pytest.approx(energy)
    nodes = load(tmp_path / "scene.usdz").world.node_tree.nodes
    assert any(node.type == "TEX_ENVIRONMENT" and node.image.size[0] for node in nodes)


@pytest.mark.slow
def test_the_command_writes_both_formats(street, tmp_path):
    formats = ("--export", "usd", "--export", "glb")
    options = "--width", 256, "--samples", 1, "--camera-height", 2.3
    assert run("composite", street, "-o", tmp_path, *options, *formats) == 0
    (folder,) = {path.parent for path in tmp_path.rglob("scene*")}
    assert read_exr(folder / "scene_panorama.exr").shape == (128, 256, 3)
    assert "Pano Grey Ball" in {node["name"] for node in gltf_record(folder / "scene.glb")["nodes"]}
    load(folder / "scene.usdz")
    assert of_type("CAMERA").matrix_world.translation.z == pytest.approx(2.3)


@pytest.mark.slow
def test_export_files_carries_the_lamps_edits(scene, street, tmp_path):
    press(street)
    lamp = part_of(scene, "Key Light")
    lamp.rotation_euler = (math.radians(60), 0, math.radians(90))  # from the right, 30° up
    lamp.data.energy = 50
    lamp.data.color = (1, 0.5, 0.25)
    assert buttons.export_files(directory=str(tmp_path)) == {"FINISHED"}
    (folder,) = tmp_path.iterdir()
    _, key = split_key(read_exr(folder / "panorama.exr"))
    assert np.allclose(key.direction, (math.cos(math.radians(30)), 0, 0.5), atol=0.02)
    assert np.allclose(key.irradiance, (50, 25, 12.5), rtol=0.05)
    load(folder / "scene.usdz")
    assert of_type("LIGHT").data.energy == pytest.approx(50)


@pytest.mark.slow
@pytest.mark.parametrize("live", [True, False])
def test_export_files_waits_for_a_corrected_sun(scene, street, tmp_path, live):
    press(street)
    scene.pano_extrapolate.live = live
    buttons.sun_from_shadow(marks=(144, 170, 144, 130, 100, 172))
    assert buttons.export_files(directory=str(tmp_path), formats={"usd"}) == {"FINISHED"}
    assert not scene.pano_extrapolate.is_behind
    (folder,) = tmp_path.iterdir()
    _, key = split_key(read_exr(folder / "panorama.exr"))
    load(folder / "scene.usdz")
    (sun,) = (obj for obj in bpy.data.objects if getattr(obj.data, "type", "") == "SUN")
    assert key.direction[0] > 0.5 and np.allclose(towards(sun), key.direction, atol=0.03)


@given(st.floats(-math.pi, math.pi), st.floats(-1.4, 1.4))
def test_a_face_is_never_stretched_across_the_panorama(longitude, latitude):
    step = 0.05
    rays = sphere.to_direction(
        longitude + np.array([-step, step, 0]), latitude + np.array([0, 0, step])
    )
    (uvs,) = panorama_uvs(rays, np.array([[0, 1, 2]]))
    assert np.ptp(uvs[:, 0]) == pytest.approx(step / math.pi, abs=1e-5)
    back = sphere.to_direction((uvs[:, 0] - 0.5) * math.tau, (uvs[:, 1] - 0.5) * math.pi)
    assert np.allclose(back, rays, atol=1e-5)
