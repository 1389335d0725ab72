"""The buttons that choose what the surroundings are made from."""

import bpy
from bpy.props import IntProperty, StringProperty
from bpy.types import Context

from ..interface.live import follower


class PickPlace(bpy.types.Operator):
    """Borrow the surroundings from this place. Press again to leave the choice to the add-on"""

    bl_idname = "pano_extrapolate.pick_place"
    bl_label = "Pick Place"
    bl_options = {"UNDO", "INTERNAL"}

    place: StringProperty(options={"HIDDEN"})

    def execute(self, context: Context) -> set[str]:
        settings = context.scene.pano_extrapolate
        settings.place = "" if settings.place == self.place else self.place
        return {"FINISHED"}


class AddPhoto(bpy.types.Operator):
    """Add another photo from the same spot, to put what it shows in the panorama"""

    bl_idname = "pano_extrapolate.add_photo"
    bl_label = "Add a Photo"
    bl_options = {"UNDO", "INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        context.scene.pano_extrapolate.also.add()
        return {"FINISHED"}


class RemovePhoto(bpy.types.Operator):
    """Stop using this photo"""

    bl_idname = "pano_extrapolate.remove_photo"
    bl_label = "Remove Photo"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(options={"HIDDEN"})

    def execute(self, context: Context) -> set[str]:
        context.scene.pano_extrapolate.also.remove(self.index)
        follower.nudge(context.scene)
        return {"FINISHED"}
