"""The lamp's edits, on their way back into the result."""

import math
from dataclasses import replace

import numpy as np
import pytest
from known_room import CAMERA, DOME, HEIGHT, PANORAMA, SUN, build, describe, empty_scene
from mathutils import Matrix
from pano_extrapolate.core.environment import description
from pano_extrapolate.core.io.files import read_exr
from pano_extrapolate.core.lighting.edits import with_sun_options
from pano_extrapolate.core.lighting.estimate import given_sun
from pano_extrapolate.core.lighting.panorama import Panorama

from pano_extrapolate.api import Options
from pano_extrapolate.scene import key_light
from pano_extrapolate.scene.owned import Owned, part_of
from pano_extrapolate.scene.surroundings import show_preview

ANCHOR = Matrix.Rotation(0.5, 4, "Z")
EDITS = {
    "turned": ("sun", lambda lamp: setattr(lamp, "rotation_euler", (1.2, 0.2, 2))),
    "stronger": ("sun_strength", lambda lamp: setattr(lamp.data, "energy", 9)),
    "exposed": ("sun_strength", lambda lamp: setattr(lamp.data, "exposure", 1)),
    "tinted": ("sun_colour", lambda lamp: setattr(lamp.data, "color", (0.2, 0.3, 0.5))),
    "warmed": ("sun_colour", lambda lamp: setattr(lamp.data, "use_temperature", True)),
    "softer": ("sun_softness", lambda lamp: setattr(lamp.data, "angle", 0.4)),
}


def shone_by(lamp):
    light = lamp.data
    tint = light.temperature_color if light.use_temperature else 1
    return light.energy * 2**light.exposure * np.multiply(light.color, tint)


def update(scene, folder):
    """As a live update does, with the known room in place of the networks."""
    edits = key_light.lamp_edits(scene)
    options = Options(**edits)
    source = describe(folder, with_sun_options(PANORAMA, options, given_sun(options, CAMERA)))
    build(source, ANCHOR)
    key_light.note_lamp_edits(scene, edits)
    return source


def test_the_result_holds_its_frames_lights_and_mattes(tmp_path):
    source = describe(tmp_path)
    (frame,) = source.frames
    (sun,) = source.lights
    assert frame.position == (0, 0, HEIGHT) and np.allclose(frame.camera.axes, CAMERA.axes)
    assert sun.kind == "sun" and np.allclose(sun.irradiance, SUN.irradiance)
    assert np.allclose(read_exr(source.panorama), DOME)
    ground = read_exr(source.mattes["ground"])
    assert ground[-1].all() and not ground[0].any()


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_to_the_lamp_reaches_the_result_and_stays_until_it_is_reset(tmp_path, name):
    option, edit = EDITS[name]
    scene = empty_scene()
    update(scene, tmp_path)
    lamp = part_of(scene, "Key Light")
    ground_light = read_exr(tmp_path / description.GROUND_LIGHT)
    assert key_light.lamp_edits(scene) == {} and not key_light.lamp_is_ahead(scene)

    lamp.data.temperature = 3000
    edit(lamp)
    irradiance = shone_by(lamp)
    direction = ANCHOR.inverted() @ key_light.towards(lamp)
    assert key_light.lamp_is_ahead(scene)
    for _ in range(2):  # the second update must not take the edit for an estimate
        (sun,) = update(scene, tmp_path).lights
        assert list(key_light.lamp_edits(scene)) == [option]
        assert not key_light.lamp_is_ahead(scene)
        assert np.allclose([sun.irradiance, shone_by(lamp)], irradiance, atol=2e-3)
        assert np.allclose(sun.direction, direction, atol=1e-4)
        assert 2 * sun.radius_deg == pytest.approx(math.degrees(lamp.data.angle), abs=1e-3)
    gained = (irradiance * direction.z - SUN.irradiance * SUN.direction[2]) / math.pi
    change = read_exr(tmp_path / description.GROUND_LIGHT) - ground_light
    assert np.allclose(change, gained, atol=2e-3)

    key_light.reset_key_light(scene)
    assert key_light.lamp_edits(scene) == {} and key_light.lamp_is_ahead(scene)
    assert np.allclose(shone_by(lamp), SUN.irradiance, atol=1e-3)


def test_a_baked_blend_dims_the_lamp_without_counting_as_an_edit(tmp_path):
    dim = Panorama(DOME, replace(SUN, irradiance=SUN.irradiance / 4))
    scene = empty_scene()
    build(describe(tmp_path, steps={0: PANORAMA, 1: dim}), frames={1: 0, 9: 1})
    lamp = part_of(scene, "Key Light")
    for frame, gain in ((1, 1), (9, 0.25)):
        scene.frame_set(frame)
        assert np.allclose(shone_by(lamp), gain * SUN.irradiance, atol=1e-4)
        assert key_light.lamp_edits(scene) == {}
    show_preview(Owned(scene), tmp_path)
    scene.frame_set(8)
    assert np.allclose(shone_by(lamp), SUN.irradiance, atol=1e-3)
