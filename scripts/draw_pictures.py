"""Redraw the manual's pictures with the shipped weights: all but the panel's screenshot."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from courtyard import CAMERA, render_courtyard, save_sculpture
from pano_extrapolate.core.geometry import sphere
from pano_extrapolate.core.io.files import write_picture
from PIL import Image, ImageDraw, ImageOps

from pano_extrapolate import api
from pano_extrapolate.blender import avoid_hanging_at_exit

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
LABELS = (("forest", "lawn"), ("mountain", "night"))
BLEND_STEPS = 5
SCULPTURE_AT = (0.5, 0.69)  # of the frame
SMALL_WIDTH = 450


def side_by_side(paths: list[Path], height: int) -> Image.Image:
    pictures = (ImageOps.contain(Image.open(path), (2 * height, height)) for path in paths)
    return Image.fromarray(np.hstack([np.asarray(each.convert("RGB")) for each in pictures]))


def results(shot: api.Shot, work: Path) -> list[Path]:
    api.write(shot, work, "composite")
    return [work / "panorama.jpg", work / "composite.png"]


def labelled(shot: api.Shot, label: str, work: Path) -> Image.Image:
    api.write(shot.edited(replace(shot.options, label=label)), work, "extrapolate")
    picture = side_by_side([work / "panorama.jpg"], 256)
    ImageDraw.Draw(picture).text((8, 228), label, font_size=18, stroke_width=2, stroke_fill="black")
    return picture


def sculpture_shot(plate: Path, sculpture: Path) -> api.Shot:
    """Under the defaults, but for where the sculpture stands."""
    with Image.open(plate) as picture:
        at = tuple(np.multiply(SCULPTURE_AT, picture.size).tolist())
    return api.open_shot(plate, api.Options(object=str(sculpture), at=at, size="true"))


def draw_overview(shot: api.Shot, plate: Path, work: Path) -> None:
    panorama, composite = results(shot, work)
    Image.open(composite).save(IMAGES / "composite.jpg", quality=90)
    side_by_side([plate, panorama, composite], 300).save(IMAGES / "before_after.jpg", quality=90)


def draw_mistakes(shot: api.Shot, work: Path) -> None:
    """Each with the right picture beside it."""
    azimuth, elevation = np.degrees(sphere.to_angles(shot.light.direction)).tolist()
    mistakes: dict[str, dict[str, Any]] = {
        "sun": {"sun": (azimuth + 100, elevation)},
        "horizon": {"roll": shot.camera.roll_deg + 8},
        "size": {"camera_height": 2.5 * shot.camera_height},
    }
    right = results(shot, work / "right")[1]
    for name, change in mistakes.items():
        wrong = results(shot.edited(replace(shot.options, **change)), work / name)[1]
        side_by_side([wrong, right], 280).save(IMAGES / f"wrong_{name}.jpg", quality=88)


def draw_labels(shot: api.Shot, work: Path) -> None:
    rows = [np.hstack([np.asarray(labelled(shot, name, work)) for name in row]) for row in LABELS]
    Image.fromarray(np.vstack(rows)).save(IMAGES / "labels.jpg", quality=90)
    frames = []
    for blend in np.linspace(0, 1, BLEND_STEPS).tolist():
        options = replace(shot.options, label="lawn", to_label="snow field", blend=blend)
        frames.append(side_by_side(results(shot.edited(options), work), 256))
    there_and_back = frames[1:] + frames[-2:0:-1]
    frames[0].save(IMAGES / "blend.webp", append_images=there_and_back, duration=350, quality=75)


def draw(work: Path) -> None:
    plate = work / "plate.png"
    small = work / "small.png"
    sculpture = work / "sculpture.blend"
    write_picture(plate, render_courtyard())
    Image.open(plate).resize((SMALL_WIDTH, SMALL_WIDTH * CAMERA.height // CAMERA.width)).save(small)
    save_sculpture(sculpture)
    draw_overview(sculpture_shot(plate, sculpture), plate, work / "overview")
    shot = sculpture_shot(small, sculpture)
    draw_mistakes(shot, work)
    draw_labels(shot, work / "labels")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
    avoid_hanging_at_exit(0)
