import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pano_extrapolate.core.errors import UsageError
from pano_extrapolate.core.options import SPECS, Options
from pano_extrapolate.core.stages import STAGES

from pano_extrapolate.cli.arguments import build_parser
from pano_extrapolate.outputs.keys import stage_keys
from pano_extrapolate.worker.request import Request, from_line

DOCS = Path(__file__).resolve().parent.parent / "docs/cli.md"
NEEDED_BY = {
    "blend": {"label": "forest"},
    "place": {"library": "hdris"},
    "also_turn": {"also": ["a", "b", "c"]},
    "repaint_label": {"repaint": "mask"},
}


def parsed(*arguments):
    args = build_parser().parse_args(["composite", "a.jpg", "-o", "out", *map(str, arguments)])
    return Options(**{name: value for name, value in vars(args).items() if name in SPECS})


def values(spec):
    if spec.repeats:
        return st.lists(values(dataclasses.replace(spec, repeats=False)), max_size=3)
    numbers = st.integers if spec.kind is int else st.floats
    if spec.parts:
        return st.tuples(
            *(
                st.sampled_from(allowed) if isinstance(allowed[0], str) else numbers(*allowed)
                for _, allowed in spec.parts
            )
        )
    if spec.limits:
        return numbers(*spec.limits)
    return st.sampled_from(spec.choices) if spec.choices else st.text("aé ", min_size=1)


def test_every_option_belongs_to_one_stage():
    assert sorted(name for stage in STAGES for name in stage.options) == sorted(SPECS)


def test_the_commands_defaults_are_the_apis():
    assert parsed() == Options()


def test_flags_of_several_values_reach_their_options():
    options = parsed(
        *("--shift", 0, -0.2, "--sun", -30, 20, "--known-length", 1, 2, 30, 40, 2.5),
        *("--export", "usd", "--export", "glb", "--size", "true"),
    )
    assert (options.shift_x, options.shift_y) == (0, -0.2)
    assert options.sun == (-30, 20)
    assert options.known_length == (1, 2, 30, 40, 2.5)
    assert options.size == "true"
    assert options.export == ("glb", "usd")


def test_a_repeated_flag_keeps_its_order():
    options = parsed("--also", "b.jpg", "--also-turn", 90, "--also", "a.jpg", "--also-turn", -5)
    assert (options.also, options.also_turn) == (("b.jpg", "a.jpg"), (90, -5))
    options = parsed("--line", "z", 1, 2, 3, 40, "--line", "x", 5, 6, 70, 8)
    assert options.lines == (("z", 1, 2, 3, 40), ("x", 5, 6, 70, 8))
    assert Options(also=Path("a.jpg")).paths() == {"also": (Path("a.jpg"),)}


@pytest.mark.parametrize("changed", ["b.jpg", "hdris/woods/new.exr"])
def test_a_changed_input_changes_the_keys(tmp_path, changed):
    (tmp_path / "hdris/woods").mkdir(parents=True)
    options = Options(library=tmp_path / "hdris", also=[tmp_path / "a.jpg", tmp_path / "b.jpg"])
    before = stage_keys(options, "plate")
    (tmp_path / "hdris/.DS_Store").touch()
    assert stage_keys(options, "plate") == before
    (tmp_path / changed).touch()
    assert stage_keys(options, "plate") != before


def test_every_flag_is_in_the_manual():
    flags = {
        f"--{spec.flag or name.replace('_', '-')}" for name, spec in SPECS.items() if spec.metavar
    }
    assert flags <= set(re.findall(r"--[a-z-]+", DOCS.read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", SPECS)
@given(data=st.data())
def test_an_option_reaches_the_worker_and_the_keys_from_its_stage_on(name, data):
    plain = Options(**NEEDED_BY.get(name, {}))
    try:
        options = dataclasses.replace(plain, **{name: data.draw(values(SPECS[name]))})
    except UsageError:
        return  # such as an odd width
    request = Request("environment", "a.jpg", "out", options)
    assert from_line(request.to_line().decode()).options == options
    if options != plain:
        before, after = (stage_keys(each, "plate") for each in (plain, options))
        first = next(index for index, stage in enumerate(STAGES) if name in stage.options)
        assert [stage for stage in STAGES if before[stage] != after[stage]] == [*STAGES[first:]]


def test_numpy_numbers_and_paths_reach_the_worker():
    options = Options(sun=np.float32([90, 30]), seed=np.int64(3), like=Path("a.jpg"))
    line = Request("environment", "a.jpg", "out", options).to_line().decode()
    assert from_line(line).options == Options(sun=(90, 30), seed=3, like="a.jpg")


@pytest.mark.parametrize(
    ("given_options", "said"),
    [
        ({"sun": (10,)}, "sun takes 2 numbers"),
        ({"sun": 10}, "sun takes 2 numbers"),
        ({"sun": (0, 91)}, "ELEVATION must be -90 to 90"),
        ({"sun": (float("nan"), 10)}, "AZIMUTH must be"),
        ({"sun": (0, 9), "sun_marks": (5, 9, 5, 1, 9, 9)}, "not both"),
        ({"sun_marks": (5, 9, 5, 1, 5, 9)}, "off the foot"),
        ({"sun_marks": (5, 9, 5, -1, 9, 9)}, "TOP_Y must be"),
        ({"known_length": (1, 1, 9, 9, 0)}, "METRES must be"),
        ({"known_length": (1, 1, 1, 1, 2)}, "different pixels"),
        ({"known_length": (1, 1, 9, 9, 2), "camera_height": 2}, "not both"),
        ({"shift_x": float("inf")}, "shift x must be"),
        ({"seed": 1.5}, "whole number"),
        ({"frames": (1.5, 9)}, "whole number"),
        ({"frames": (9, 1)}, "after the last"),
        ({"lines": [("w", 1, 1, 9, 9)]}, "AXIS must be one of x, y, z"),
        ({"lines": [("x", 1, 1, 1, 1)]}, "different pixels"),
        ({"horizon": (0, -5, 90, -9), "roll": 0}, "not both"),
        ({"place": "lawn"}, "library"),
        ({"also": "a.jpg", "hdri": "a.exr"}, "not both"),
        ({"also_turn": 90}, "more turns"),
        ({"hfov": "60"}, "must be a number"),
        ({"export": ["fbx"]}, "usd, glb"),
        ({"mesh_format": "stl"}, "ply, glb, obj"),
    ],
)
def test_a_wrong_value_is_named(given_options, said):
    with pytest.raises(UsageError, match=said):
        Options(**given_options)


def test_the_lamps_edits_hold_for_the_rigs_own_plate_alone():
    marked = Options(sun_marks=(5, 9, 5, 1, 9, 9))
    request = Request("environment", "a.jpg", "out", marked, "rig", lamp_edits={"sun": [40, 5]})
    assert request.options_for("rig") == Options(sun=(40, 5))
    assert request.options_for("another") == marked
