"""What else the artist shot on set, and the part of the panorama to make afresh."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty
from bpy.types import Context

from ..live import follower
from ..preferences import absolute
from .surroundings import label_field, turn_field
from .topic import Topic, file, follow, mask_file

CORRECTIONS = ("also", "chrome_ball", "repaint", "repaint_label")


def _follow_photo(photo: "OtherPhoto", _context: Context) -> None:
    follower.nudge(photo.id_data)


def _hold_turn(photo: "OtherPhoto", _context: Context) -> None:
    photo.hold_turn = True


class OtherPhoto(bpy.types.PropertyGroup):
    filepath: file("Photo", "Another photo from the same spot", _follow_photo)
    turn: turn_field("Where it faces, if it overlaps nothing. 0 is ahead", _hold_turn)
    hold_turn: BoolProperty(name="Hold", description="Use this turn", update=_follow_photo)


class EvidenceSettings(Topic):
    also: CollectionProperty(type=OtherPhoto, options={"HIDDEN"})
    chrome_ball: file("Chrome Ball", "A photo of a mirror ball, shot on set")
    repaint: mask_file("Repaint", "A 2:1 mask: white where the panorama is to be made afresh")
    repaint_label: label_field("As", "What the repainted part shows. Empty follows the rest")
    repaint_seed: IntProperty(
        name="Seed", description="Pick another variation of it", default=1, min=0, update=follow
    )

    def evidence_options(self) -> dict[str, Any]:
        # The turns belong to the first photos, so those that have one go first.
        picked = (photo for photo in self.also if photo.filepath)
        photos = sorted(picked, key=lambda photo: not photo.hold_turn)
        return {
            "also": [absolute(photo.filepath) for photo in photos],
            "also_turn": [math.degrees(photo.turn) for photo in photos if photo.hold_turn],
            "chrome_ball": absolute(self.chrome_ball),
        }

    def mask_options(self, name: str, path: str | None) -> dict[str, Any]:
        """That option, with those that hold only if it is given."""
        if not (path and name == "repaint"):
            return {name: path}
        label = self.repaint_label or None
        return {name: path, "repaint_label": label, "repaint_seed": self.repaint_seed}
