"""A mask means the same, however the artist's program has saved it."""

import numpy as np
import pytest
from pano_extrapolate.core.io.files import write_exr
from pano_extrapolate.core.io.png import write_png
from pano_extrapolate.core.plate import Plate, read_plate
from pano_extrapolate.core.plate.matte import read_mask
from PIL import Image

PHOTO = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
MASK = np.zeros((20, 30), np.uint8)
MASK[5:15, 10:20] = 255
MASK[5:15, 20] = 128  # a soft edge
GREY = np.dstack([MASK] * 3)
OPAQUE = np.full_like(MASK, 255)
BELOW_CLEAR_SKY = np.where(np.indices(MASK.shape)[0] < 3, 0, OPAQUE)
LAYERS = {
    "white on a clear layer": (np.full_like(GREY, 255), MASK),
    "black on a clear layer": (np.zeros_like(GREY), MASK),
    "premultiplied white": (GREY, MASK),
    "a cut-out of the photo": (PHOTO, MASK),
    "opaque": (GREY, OPAQUE),
    "an alpha channel that was left empty": (GREY, 0 * MASK),
    "rendered under a clear sky": (GREY, BELOW_CLEAR_SKY),
}
WRITERS = {
    "8_bit.png": write_png,
    "16_bit.png": lambda path, codes: write_png(path, codes.astype(np.uint16) * 257),
    "mask.tif": lambda path, codes: Image.fromarray(codes).save(path),
    "mask.tga": lambda path, codes: Image.fromarray(codes).save(path),
    "mask.exr": lambda path, codes: write_exr(path, codes / np.float32(255)),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("layer", LAYERS)
def test_each_way_of_saving_a_mask_gives_that_mask(tmp_path, layer, name):
    WRITERS[name](tmp_path / name, np.dstack(LAYERS[layer]))
    assert np.array_equal(read_mask(tmp_path / name, Plate(PHOTO)), MASK)


def test_a_grey_picture_with_alpha_is_a_mask_too(tmp_path):
    Image.fromarray(np.dstack([OPAQUE, MASK])).save(tmp_path / "grey.png")
    assert np.array_equal(read_mask(tmp_path / "grey.png", Plate(PHOTO)), MASK)


def test_a_photo_is_read_without_its_alpha(tmp_path):
    write_png(tmp_path / "photo.png", np.dstack([PHOTO, MASK]))
    assert np.array_equal(read_plate(tmp_path / "photo.png").pixels, PHOTO)
