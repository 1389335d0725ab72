"""Redraw the manual's pictures with the shipped weights: all but the panel's screenshot."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from courtyard import CAMERA, render_courtyard, rope_matte, save_sculpture
from pano_extrapolate.core.geometry.camera import Camera
from pano_extrapolate.core.geometry.guides import COLOURS, seen_guides
from pano_extrapolate.core.io.files import write_picture
from pano_extrapolate.core.plate import read_plate
from PIL import Image, ImageDraw, ImageOps

from pano_extrapolate import api
from pano_extrapolate.blender import avoid_hanging_at_exit

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
LABELS = (("forest", "lawn"), ("mountain", "night"))
BLEND_STEPS = 5
SCULPTURE_AT = (0.5, 0.69)  # of the frame
SMALL_WIDTH = 450
WRONG_SUN = (-10, 30)  # ahead, so that shadows run towards the camera and not away from it
ROPE_COLOUR = (235, 225, 200)
PAN_CAMERA = Camera(448, 280, hfov_deg=50, pitch_deg=CAMERA.pitch_deg)
PAN_YAWS = np.linspace(-4.5, 4.5, 8).tolist()

Window = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame
WHOLE = (0.0, 0.0, 1.0, 1.0)
ROUND_SCULPTURE = (0.2, 0.28, 0.88, 0.96)
ROUND_BALL = (0.46, 0.43, 0.76, 0.73)
PAIR_SIZE = (448, 280)  # of each half
GAP = 4


def side_by_side(paths: list[Path], height: int) -> Image.Image:
    pictures = (ImageOps.contain(Image.open(path), (2 * height, height)) for path in paths)
    return Image.fromarray(np.hstack([np.asarray(each.convert("RGB")) for each in pictures]))


def results(shot: api.Shot, work: Path) -> list[Path]:
    api.write(shot, work, "composite")
    return [work / "panorama.jpg", work / "composite.png"]


def labelled(shot: api.Shot, label: str, work: Path) -> Image.Image:
    api.write(changed(shot, label=label), work, "extrapolate")
    picture = side_by_side([work / "panorama.jpg"], 256)
    ImageDraw.Draw(picture).text((8, 228), label, font_size=18, stroke_width=2, stroke_fill="black")
    return picture


def sculpture_shot(plate: Path, sculpture: Path) -> api.Shot:
    """Under the defaults, but for where the sculpture stands."""
    with Image.open(plate) as picture:
        at = tuple(np.multiply(SCULPTURE_AT, picture.size).tolist())
    return api.open_shot(plate, api.Options(object=str(sculpture), at=at, size="true"))


def draw_overview(shot: api.Shot, plate: Path, work: Path) -> Image.Image:
    """Returns the composite."""
    picture = composite(shot, work)
    picture.save(IMAGES / "composite.jpg", quality=90)
    steps = [plate, work / "panorama.jpg", work / "composite.png"]
    side_by_side(steps, 300).save(IMAGES / "before_after.jpg", quality=90)
    return picture


def changed(shot: api.Shot, **options: Any) -> api.Shot:
    return shot.edited(replace(shot.options, **options))


def composite(shot: api.Shot, work: Path) -> Image.Image:
    return Image.open(results(shot, work)[1]).convert("RGB")


def with_guides(picture: Image.Image, shot: api.Shot, camera: Camera) -> Image.Image:
    """The horizon and the grid, as the viewport draws them. `camera` may have panned."""
    drawn = picture.copy()
    pen = ImageDraw.Draw(drawn, "RGBA")
    walls = (shot.calibration.to_json()["wall_azimuth_deg"] or 0) - camera.yaw_deg
    thickness = round(camera.width / PAIR_SIZE[0])
    for name, pieces in seen_guides(camera, shot.camera_height, walls).items():
        colour = tuple(round(255 * part) for part in COLOURS[name])
        for piece in pieces:
            pen.line(piece.ravel().tolist(), colour, thickness * (2 if name == "horizon" else 1))
    return drawn


def save_pair(name: str, wrong: Image.Image, cured: Image.Image, window: Window = WHOLE) -> None:
    box = tuple(np.multiply(window, 2 * wrong.size).tolist())
    halves = [np.asarray(each.resize(PAIR_SIZE, box=box)) for each in (wrong, cured)]
    gap = np.full((PAIR_SIZE[1], GAP, 3), 255, np.uint8)
    pair = Image.fromarray(np.hstack([halves[0], gap, halves[1]]))
    pair.save(IMAGES / f"wrong_{name}.jpg", quality=88)


def draw_mistakes(shot: api.Shot, right: Image.Image, work: Path) -> None:
    """Each is made on purpose, by an option."""
    tilted = changed(shot, roll=shot.camera.roll_deg + 8)
    save_pair(
        "horizon",
        with_guides(composite(tilted, work), tilted, tilted.camera),
        with_guides(right, shot, shot.camera),
    )
    too_high = changed(shot, camera_height=2.5 * shot.camera_height)
    save_pair("size", composite(too_high, work), right)
    save_pair("sun", composite(changed(shot, sun=WRONG_SUN), work), right, ROUND_SCULPTURE)
    save_pair("reflection", composite(changed(shot, label="forest"), work), right, ROUND_BALL)


def draw_edge(plate: Path, sculpture: Path, work: Path) -> None:
    """A rope, too thin for the depth to show, and the holdout that puts it in front."""
    work.mkdir(exist_ok=True)
    matte = rope_matte()
    matte.save(work / "holdout.png")
    roped = Image.open(plate).convert("RGB")
    roped.paste(ROPE_COLOUR, mask=matte)
    roped.save(work / "roped.png")
    shot = sculpture_shot(work / "roped.png", sculpture)
    held_out = changed(shot, holdout=str(work / "holdout.png"))
    save_pair("edge", composite(shot, work), composite(held_out, work), ROUND_SCULPTURE)


def draw_clip(plate: Path, sculpture: Path, work: Path) -> None:
    """A pan across the plate: the tracked grid, and the composite."""
    light = read_plate(plate).linear()
    for number, yaw in enumerate(PAN_YAWS, 1):
        rays = replace(PAN_CAMERA, yaw_deg=yaw).resized(2 * PAN_CAMERA.width).rays()
        view = cv2.pyrDown(CAMERA.warp(light, rays)[0])
        write_picture(work / f"pan_{number:04}.png", view)
    foot = CAMERA.unproject(*np.multiply(SCULPTURE_AT, (CAMERA.width, CAMERA.height)))
    at = tuple(map(float, replace(PAN_CAMERA, yaw_deg=PAN_YAWS[0]).project(foot)))
    options = api.Options(object=str(sculpture), at=at, size="true")
    shot = api.open_shot(work / "pan_####.png", options)
    api.write(shot, work / "results", "composite")
    frames = []
    for number, camera in enumerate(shot.motion.cameras, 1):
        tracked = with_guides(Image.open(work / f"pan_{number:04}.png"), shot, camera)
        rendered = Image.open(work / f"results/composite/{number:04}.png").convert("RGB")
        frames.append(Image.fromarray(np.hstack([np.asarray(tracked), np.asarray(rendered)])))
    save_there_and_back(frames, "clip.webp", milliseconds=120)


def save_there_and_back(frames: list[Image.Image], name: str, milliseconds: int) -> None:
    rest = frames[1:] + frames[-2:0:-1]
    frames[0].save(IMAGES / name, append_images=rest, duration=milliseconds, loop=0, quality=60)


def draw_labels(shot: api.Shot, work: Path) -> None:
    rows = [np.hstack([np.asarray(labelled(shot, name, work)) for name in row]) for row in LABELS]
    Image.fromarray(np.vstack(rows)).save(IMAGES / "labels.jpg", quality=90)
    frames = []
    for blend in np.linspace(0, 1, BLEND_STEPS).tolist():
        blended = changed(shot, label="lawn", to_label="snow field", blend=blend)
        frames.append(side_by_side(results(blended, work), 256))
    save_there_and_back(frames, "blend.webp", milliseconds=350)


def draw(work: Path) -> None:
    plate = work / "plate.png"
    small = work / "small.png"
    sculpture = work / "sculpture.blend"
    write_picture(plate, render_courtyard())
    Image.open(plate).resize((SMALL_WIDTH, SMALL_WIDTH * CAMERA.height // CAMERA.width)).save(small)
    save_sculpture(sculpture)
    shot = sculpture_shot(plate, sculpture)
    draw_mistakes(shot, draw_overview(shot, plate, work / "overview"), work / "mistakes")
    draw_edge(plate, sculpture, work / "edge")
    draw_clip(plate, sculpture, work / "clip")
    draw_labels(sculpture_shot(small, sculpture), work / "labels")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
    avoid_hanging_at_exit(0)
