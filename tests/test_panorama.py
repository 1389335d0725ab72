from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from demo_plate import bundled_panorama, bundled_view
from helpers import cameras
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import UsageError
from pano_extrapolate.core.gan.hdri import own_hdri
from pano_extrapolate.core.gan.relight import broad_light, gain_towards
from pano_extrapolate.core.gan.unfold import encode, unfold
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.imaging.colour import to_bytes, to_srgb
from pano_extrapolate.core.io.files import write_exr, write_picture
from pano_extrapolate.core.lighting.key import KeyLight, add_key, split_key, total_light
from pano_extrapolate.core.lighting.reading import Kind
from pano_extrapolate.core.networks.generator import Generator, GeneratorConfig
from pano_extrapolate.core.plate import Plate
from pano_extrapolate.core.surroundings.invention import Inventor

from pano_extrapolate.api import Options, Shot, open_shot, runtime


def edit(shot, **changes):
    return shot.edited(replace(shot.options, **changes))


def seen(shot):
    return to_srgb(shot.panorama.radiance())


def plate_mask(shot):
    return shot.camera.inset(*shot.camera.project(sphere.directions(shot.options.width // 2))) > 0


@given(cameras, st.integers(0, 99))
def test_unfolding_shows_only_the_plate_and_leaves_it_in_place(camera, seed):
    x, y, inset = unfold(camera, 48, np.random.default_rng(seed).standard_normal(16))
    assert (camera.inset(x, y) > -1e-3).all()
    rays = camera.unproject(x, y)[inset > 0]
    unit = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    assert np.allclose(unit, sphere.directions(48)[inset > 0], atol=1e-3)


@given(st.floats(15, 130), st.integers(0, 99))
def test_the_folds_leave_no_tear_and_move_smoothly_with_the_latent(hfov, seed):
    camera, latent = Camera(90, 60, hfov), np.random.default_rng(seed).standard_normal(64)
    here, nudged = (
        camera.unproject(*unfold(camera, 256, x)[:2])[128] for x in (latent, latent + 0.01)
    )
    here, nudged = (sphere.to_angles(rays)[0] for rays in (here, nudged))
    assert np.abs(here - np.roll(here, 1)).max() < 4 * np.pi / 256
    assert np.abs(here - nudged).max() < np.radians(2)


@given(st.floats(-3.14, 3.14), st.floats(-1.5, 1.5), st.floats(0.27, 5))
def test_a_key_light_keeps_its_power_and_direction_through_a_panorama(longitude, latitude, radius):
    direction = sphere.to_direction(np.float32(longitude), np.float32(latitude))
    sky, key = np.full((128, 256, 3), 0.2, np.float32), np.array([9, 8, 7], np.float32)
    lit = add_key(sky, KeyLight(direction, radius, key))
    dome, found = split_key(lit)
    assert found.irradiance == pytest.approx(key, rel=0.02)
    assert found.direction @ direction > np.cos(np.radians(1))
    assert total_light(dome) + found.power == pytest.approx(total_light(lit), rel=1e-3)


def test_the_unguided_generator_ignores_the_guide():
    generator = Generator(GeneratorConfig((16, 8), (8,), guide_size=0)).eval()
    hint, key, latent = torch.rand(1, 4, 16, 32), torch.rand(1, 4), torch.rand(1, 192)
    first, second = (generator(hint, key, torch.rand(1, 49), latent, hint[:, :1])[0] for _ in "12")
    assert first.shape == (1, 3, 16, 32) and torch.equal(first, second)


def test_the_plate_goes_back_in_unchanged(shot):
    panorama = edit(shot, width=2048).panorama.radiance()
    difference = to_srgb(shot.camera.view(panorama)) - to_srgb(shot.plate.linear())
    assert np.abs(difference).mean() < 2.5 / 255  # two resamplings


def test_the_panorama_is_hdr_with_no_seam_and_no_frame(shot):
    radiance = shot.panorama.radiance()
    assert radiance.shape == (256, 512, 3) and radiance.min() >= 0 and radiance.max() > 2
    # Over several seeds, as in any one a painted post may stand on the seam.
    pictures = np.stack([seen(edit(shot, seed=seed)) for seed in range(5)])
    steps = np.abs(pictures - np.roll(pictures, 1, 2)).mean((0, 3))
    assert steps[:, 0].mean() < 1.5 * steps[:, [-3, -2, -1, 1, 2, 3]].mean()
    frame = plate_mask(shot) != np.roll(plate_mask(shot), 1, 1)
    assert steps[frame].mean() < 2.5 * steps[np.roll(frame, 3, 1) | np.roll(frame, -3, 1)].mean()


@pytest.mark.parametrize("label", [None, "night"])
def test_a_plain_sky_runs_on_past_the_plate_without_a_line(label):
    pixels = np.repeat(np.uint8([[(40, 90, 190)], [(150, 140, 120)]]), 60, 0).repeat(180, 1)
    shot = Shot(Plate(pixels), Options(width=512, hfov=60, pitch=0, roll=0, label=label), runtime)
    rim = cv2.dilate(plate_mask(shot).astype(np.uint8), np.ones((3, 3))) > plate_mask(shot)
    assert np.abs(255 * seen(shot)[:120][rim[:120]] - (40, 90, 190)).max() < 2


def test_a_coloured_subject_barely_tints_the_light(shot):
    pixels = shot.plate.pixels.copy()
    pixels[30:170, 60:230] = pixels[30:170, 60:230] * (0.2, 1, 0.2)
    green = Shot(Plate(pixels, camera=shot.camera), shot.options, runtime)

    def tint(read):
        before, after = (read(each).mean((0, 1)) for each in (shot, green))
        return np.log(after / before) @ (-0.5, 1, -0.5)

    assert tint(lambda x: x.panorama.dome[:64]) < 0.35 * tint(lambda x: x.plate.linear())


def test_a_seed_repeats_and_another_differs(shot):
    assert np.array_equal(seen(Shot(shot.plate, shot.options, runtime)), seen(shot))
    assert np.abs(seen(edit(shot, seed=1)) - seen(shot)).mean() > 0.02


def test_a_lossy_copy_of_a_plate_gets_the_same_surroundings(shot, tmp_path):
    write_picture(tmp_path / "copy.jpg", shot.plate.linear())
    plate = replace(open_shot(tmp_path / "copy.jpg").plate, camera=shot.camera)
    copy = seen(Shot(plate, shot.options, runtime))
    assert (
        np.abs(copy - seen(shot)).mean()
        < 0.6 * np.abs(seen(edit(shot, seed=1)) - seen(shot)).mean()
    )


def test_unrelated_plates_share_no_layout_under_one_seed(shot):
    """Two halves of one picture have alike surroundings, but must not have them in one place."""
    plates = (Plate(half.copy()) for half in np.split(shot.plate.pixels, 2, axis=1))
    options = replace(shot.options, hfov=50, pitch=0, roll=0, label="living room", sun=(0, 90))
    behind = [np.roll(seen(Shot(each, options, runtime)), 256, 1)[:, 64:-64] for each in plates]
    first, second = (cv2.resize(x.mean(2), (24, 16), interpolation=cv2.INTER_AREA) for x in behind)
    layouts = [(x - x.mean(1, keepdims=True)).ravel() for x in (first, second)]
    assert np.corrcoef(layouts)[0, 1] < 0.6


def test_unrelated_tabletops_do_not_all_get_one_room(shot):
    """Only the latent tells these plates apart."""
    surfaces = replace(shot.surfaces, camera=replace(shot.camera, pitch_deg=-60))
    surfaces = replace(surfaces, light_chances=np.eye(len(Kind))[Kind.LAMPS])
    assert surfaces.is_indoors
    rooms = set()
    for latent in np.random.default_rng(0).standard_normal((4, shot.look.model.latent_size)):
        wanted = replace(shot.conditioning, latent=latent)
        inventor = Inventor(surfaces, wanted, shot.look, None, 64, runtime)
        rooms.add(inventor._sketch.tobytes())
    assert len(rooms) > 2


def test_labels_steer_the_surroundings_and_spare_the_plate(shot):
    lawn, desert = (seen(edit(shot, label=label)) for label in ("lawn", "Desert"))
    red, green, _ = lawn[150:].mean((0, 1)) / desert[150:].mean((0, 1))
    assert green > 1.03 * red
    unclipped = plate_mask(shot) & (seen(shot).min(2) < 0.98)
    assert np.allclose(lawn[unclipped], seen(shot)[unclipped], atol=1 / 255)


def test_a_blend_runs_evenly_from_one_label_to_the_other(shot):
    shares = np.array([0, 0.05, 0.25, 0.5, 0.75, 1])
    frames = [seen(edit(shot, label="forest", to_label="beach", blend=t)) for t in shares]
    assert np.allclose(frames[0], seen(edit(shot, label="forest")), atol=1e-3)
    assert np.allclose(frames[-1], seen(edit(shot, label="beach")), atol=1e-3)
    changes = np.array([np.abs(frame - frames[0]).mean() for frame in frames])
    assert changes / changes[-1] == pytest.approx(shares, abs=0.08)


def test_only_a_painted_region_is_made_afresh(shot, tmp_path):
    mask = np.zeros((64, 128, 3), np.float32)
    mask[:, :32] = 1
    write_picture(path := tmp_path / "mask.png", mask)
    first = edit(shot, repaint=path, repaint_label="forest")
    for other in (shot, edit(first, repaint_seed=2)):
        change = np.abs(to_srgb(first.panorama.dome) - to_srgb(other.panorama.dome))
        assert (
            change[:, 16:112].mean() > 0.03
            and change[:, 136:].mean() < 0.15 * change[:, 16:112].mean()
        )


@pytest.mark.parametrize("name", ["city", "interior"])
def test_a_subject_is_not_cloned(name):
    camera = Camera(640, 480, 50)
    pixels = to_bytes(bundled_view(name, camera))
    cv2.circle(pixels, (320, 200), 60, (255, 0, 255), -1)
    shot = Shot(Plate(pixels, camera=camera), Options(width=512), runtime)
    red, green, blue = np.moveaxis(seen(shot), -1, 0)
    is_subject = np.minimum(red, blue) > green + 0.35
    assert is_subject[plate_mask(shot)].any() and not is_subject[~plate_mask(shot)].any()


def test_steering_convinces_the_classifier(shot):
    space = shot.look.guides
    own = space.of_picture(shot.features.class_token)
    for index, label in enumerate(space.labels):
        assert (
            space.label_weights @ space.steer(own, label)[:-1] + space.label_biases
        ).argmax() == index


def test_an_unknown_label_lists_the_nearest(shot):
    with pytest.raises(UsageError, match="Nearest: forest"):
        seen(edit(shot, label="forrest"))


def test_an_edit_recomputes_only_what_it_changes(shot):
    assert shot.calibration is edit(shot, seed=3).calibration
    assert shot.around is edit(shot, camera_height=3).around
    assert shot.calibration is not edit(shot, pitch=3).calibration


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.zeros((40, 60, 3), np.uint8), {}),
        (np.full((40, 60, 3), 255, np.uint8), {}),
        (np.zeros((40, 60, 3), np.float32), {}),
        (np.full((1, 1, 3), 90, np.uint8), {}),
        (np.full((2, 900, 3), 90, np.uint8), {}),
        (np.full((900, 2, 3), 90, np.uint8), {}),
        (np.full((40, 60, 3), 90, np.uint8), {"pitch": -90, "hfov": 170, "roll": 180}),
        (np.full((40, 60, 3), 90, np.uint8), {"pitch": 90, "hfov": 1}),
    ],
)
def test_strange_plates_give_finite_results(pixels, options):
    shot = Shot(Plate(pixels), Options(width=256, **options), runtime)
    assert np.isfinite(shot.panorama.radiance()).all() and np.isfinite(shot.mesh.vertices).all()
    assert (shot.geometry.distance > 0).all() and (shot.geometry.plate_depth > 0).all()


def test_a_linear_plate_gives_the_same_light_at_any_exposure(shot):
    linear = shot.plate.linear()
    linear[20:23, 140:143] = 5000
    plates = (Plate(linear * gain, camera=shot.camera) for gain in (1, 64))
    dim, bright = (Shot(plate, shot.options, runtime).panorama for plate in plates)
    assert total_light(bright.radiance()) == pytest.approx(
        64 * total_light(dim.radiance()), rel=0.02
    )
    assert np.allclose(shot.camera.project(dim.key.direction), (141.5, 21.5), atol=4)


def test_relighting_changes_the_broad_light_and_keeps_the_texture_and_the_blacks():
    texture = np.random.default_rng(0).lognormal(0, 0.3, (128, 256, 3)).astype(np.float32)
    texture[::16, ::16] = 0
    expected = 1.5 + sphere.directions(16)[..., [2, 2, 0]] / 2
    lit = texture * sphere.resize(gain_towards(expected, texture, 1, 1), 128)
    assert np.abs(broad_light(encode(lit)) - expected).mean() < 0.05
    assert np.abs(np.diff(np.log(lit[1] / texture[1]), axis=0)).max() < 0.03
    assert lit[::16, ::16].max() == 0


def test_my_own_hdri_is_turned_and_exposed_for_the_plate(shot, tmp_path):
    city = bundled_panorama("city")
    write_exr(tmp_path / "mine.exr", 500 * np.roll(city, -256, 1))
    mine = edit(shot, hdri=str(tmp_path / "mine.exr"), hdri_turn=90, hfov=80, pitch=-10, roll=3)
    ratio = (mine.panorama.radiance() + 1e-3) / (sphere.resize(city, 256) + 1e-3)
    assert np.median(ratio[~plate_mask(mine)]) == pytest.approx(
        np.median(ratio[plate_mask(mine)]), 0.1
    )
    assert np.percentile(ratio, 80) < 1.1 * np.percentile(ratio, 20)
    parts = total_light(mine.panorama.dome) + mine.panorama.key.power
    assert parts == pytest.approx(total_light(mine.panorama.radiance()), rel=1e-3)


def test_my_own_hdri_is_decoded_again_only_if_it_changes(tmp_path):
    write_exr(path := tmp_path / "mine.exr", np.ones((8, 16, 3), np.float32))
    assert own_hdri(path) is own_hdri(path)
    write_exr(path, np.full((16, 32, 3), 2, np.float32))
    assert own_hdri(path).mean() == 2
