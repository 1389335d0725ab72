"""Redraw the manual's pictures with the shipped weights: all but the panel's screenshot."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from demo_plate import bundled_view
from pano_extrapolate.core.io.files import write_picture
from PIL import Image, ImageDraw, ImageOps

from pano_extrapolate import api
from pano_extrapolate.blender import avoid_hanging_at_exit

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
LABELS = (("forest", "lawn"), ("mountain", "night"))
BLEND_STEPS = 9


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


def draw(plate: Path, work: Path) -> None:
    shot = api.open_shot(plate)
    side_by_side([plate, *results(shot, work)], 360).save(IMAGES / "before_after.jpg", quality=90)
    rows = [np.hstack([np.asarray(labelled(shot, name, work)) for name in row]) for row in LABELS]
    Image.fromarray(np.vstack(rows)).save(IMAGES / "labels.jpg", quality=90)
    frames = []
    for blend in np.linspace(0, 1, BLEND_STEPS).tolist():
        options = api.Options(label="lawn", to_label="snow field", blend=blend, width=1024)
        frames.append(side_by_side(results(shot.edited(options), work), 256))
    there_and_back = frames[1:] + frames[-2:0:-1]
    frames[0].save(IMAGES / "blend.webp", append_images=there_and_back, duration=220, quality=75)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_picture(Path(scratch, "plate.png"), bundled_view())
        draw(Path(scratch, "plate.png"), Path(scratch, "out"))
    avoid_hanging_at_exit(0)
