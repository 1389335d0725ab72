"""Movies and sequences as people save them."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import PanoError
from pano_extrapolate.core.io.movie_file import write_movie
from pano_extrapolate.core.plate import plate_digest, read_plate
from pano_extrapolate.core.plate.matte import read_matte
from PIL import Image

from pano_extrapolate.cli.plates import Folders, find_plates

COLOURS = np.uint8([[[200, 30, 40], [20, 180, 90]], [[128, 128, 128], [40, 60, 220]]])
CHART = COLOURS.repeat(32, 0).repeat(48, 1)
STEP = 8  # codes from one numbered frame to the next


def numbered(number):
    return np.full((32, 48, 3), STEP * number, np.uint8)


def numbers_shown(clip):
    return [round(each.pixels.mean() / STEP) for each in clip.pictures(clip.numbers)]


def encode(path, frames, codec="libx264", pixels="yuv420p", times=None, turn=0, **tags):
    """`times` are in hundredths of a second."""
    with av.open(str(path), "w") as movie:
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = movie.add_stream(codec, 25, options=quiet)
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt = pixels
        for name, value in tags.items():
            setattr(context, name, value)
        if times:
            context.time_base = Fraction(1, 100)
        if turn:
            stream.set_display_rotation(turn)
        matrix = {1: "ITU709", 9: "BT2020"}.get(tags.get("colorspace"), "ITU601")
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb).reformat(
                format=pixels, dst_colorspace=matrix, dst_color_range=tags.get("color_range", 1)
            )
            frame.pts = times[index] if times else index
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    return path


def sequence(folder, numbers, name="shot_{:04}.png"):
    for number in numbers:
        Image.fromarray(numbered(number % 30)).save(folder / name.format(number))
    return folder / name.replace("{:04}", "####")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("untagged.mp4", {}),
        ("709.mkv", {"colorspace": 1}),
        ("full.mp4", {"colorspace": 1, "color_range": 2}),
        ("hevc.mov", {"codec": "libx265", "pixels": "yuv420p10le", "colorspace": 9}),
        ("prores.mov", {"codec": "prores_ks", "pixels": "yuv422p10le", "colorspace": 1}),
        ("old.avi", {"codec": "mpeg4"}),
        ("camcorder.mts", {}),
    ],
)
def test_each_kind_of_movie_gives_the_same_colours(tmp_path, name, settings):
    plate = read_plate(encode(tmp_path / name, [CHART] * 6, **settings))
    found = plate.pixels[16::32, 24::48] * (255 / np.iinfo(plate.pixels.dtype).max)
    assert np.abs(found - COLOURS).max() <= 4
    assert plate.pixels.itemsize == (2 if "10" in settings.get("pixels", "") else 1)
    assert (plate.clip.numbers, plate.clip.rate) == (range(1, 7), 25)


@pytest.mark.parametrize("turn", [90, 180, -90])
def test_a_phones_movie_is_upright(tmp_path, turn):
    plate = read_plate(encode(tmp_path / "a.mp4", [CHART] * 2, turn=turn))
    upright = np.rot90(CHART, turn // 90)
    assert np.abs(plate.pixels.astype(int) - upright).mean() < 4
    grey = next(plate.clip.greys(plate.clip.numbers, plate.size))
    assert np.corrcoef(grey.ravel(), (upright @ [0.3, 0.6, 0.1]).ravel())[0, 1] > 0.95


def test_hdr_tags_give_light_above_white(tmp_path):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}
    path = encode(
        tmp_path / "a.mov", [np.full_like(CHART, 240)] * 2, "libx265", "yuv420p10le", **tags
    )
    assert read_plate(path).linear().mean() == pytest.approx(2.7, rel=0.1)


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "counting.mp4"
    return encode(path, [numbered(number) for number in range(1, 31)], gop_size=4)


@given(st.integers(1, 29), st.integers(1, 8))
def test_any_range_gives_its_own_frames(counting, first, more):
    last = min(first + more, 30)
    clip = read_plate(counting, frames=(first, last)).clip
    assert numbers_shown(clip) == list(range(first, last + 1))


def test_a_dropped_frame_shows_the_one_before(tmp_path):
    times = [4 * index for index in range(24) if index != 3]
    frames = [numbered(time // 4) for time in times]
    clip = read_plate(encode(tmp_path / "a.mp4", frames, times=times)).clip
    assert numbers_shown(clip) == [0, 1, 2, 2, *range(4, 24)]


def test_a_sequence_keeps_its_numbers_and_its_folder_has_its_name(tmp_path):
    pattern = sequence(tmp_path, range(9998, 10002))
    clip = read_plate(pattern).clip
    assert clip.numbers == range(9998, 10002)
    assert numbers_shown(clip) == [8, 9, 10, 11]
    assert Folders([pattern], tmp_path / "out").of[pattern].name == "shot"
    before = plate_digest(pattern)
    Image.fromarray(CHART).save(tmp_path / "shot_10000.png")
    assert plate_digest(pattern) != before
    with pytest.raises(PanoError, match=r"shot_10000\.png: its size"):
        numbers_shown(clip)


def test_a_folder_is_still_a_batch_of_stills(tmp_path):
    sequence(tmp_path, [1, 2])
    encode(tmp_path / "a.mp4", [CHART] * 2)
    said = []
    plates = find_plates([tmp_path], tmp_path / "out", said.append)
    assert [read_plate(plate).clip for plate in plates] == [None, None]
    assert "a movie" in said[0]


def test_bad_clips_name_their_cause(tmp_path, counting):
    noise = np.random.default_rng(0).integers(0, 256, (20, 64, 64, 3), np.uint8)
    write_movie(tmp_path / "whole.mp4", noise, Fraction(25))
    whole = (tmp_path / "whole.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "no_index.mp4").write_bytes(counting.read_bytes()[:900])
    causes = {
        (tmp_path / "cut.mp4", None): "truncated after frame",
        (tmp_path / "no_index.mp4", None): "truncated or damaged",
        (counting, (20, 31)): "has frames 1 to 30, not 20 to 31",
        (sequence(tmp_path, [1, 2, 5]), None): "no file for frames 3 to 4",
        (sequence(tmp_path, [1, 2], "a_{:04}_v2.png"), None): "put the frame's number last",
        (tmp_path / "other_##.png", None): "no file has that name",
    }
    for (path, frames), cause in causes.items():
        with pytest.raises(PanoError, match=f"{path.name}: .*{cause}"):
            read_plate(path, frames=frames)


def test_a_mattes_frames_are_paired_with_the_plates(tmp_path, counting):
    plate = read_plate(counting, frames=(5, 7))
    firsts = {range(1001, 1031): 1005, range(3): 0, range(4, 9): 5}
    for index, (numbers, first) in enumerate(firsts.items()):
        matte = read_matte(sequence(tmp_path, numbers, f"{index}_{{:04}}.png"), plate)
        assert matte.clip.numbers == range(first, first + 3)
    with pytest.raises(PanoError, match="needs frames 5 to 7"):
        read_matte(sequence(tmp_path, range(6)), plate)
