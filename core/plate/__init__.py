"""Reading photos and clips as people save them."""

from .formats import SUFFIXES, is_picture
from .identity import is_clip, plate_digest
from .plate import Plate
from .readers import read_plate

__all__ = ["SUFFIXES", "Plate", "is_clip", "is_picture", "plate_digest", "read_plate"]
