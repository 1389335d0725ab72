"""Reading photos as people save them."""

from .formats import SUFFIXES, is_picture
from .plate import Plate
from .readers import read_plate

__all__ = ["SUFFIXES", "Plate", "is_picture", "read_plate"]
