"""Reading photos as people save them."""

from .plate import Plate
from .readers import SUFFIXES, read_plate

__all__ = ["SUFFIXES", "Plate", "read_plate"]
