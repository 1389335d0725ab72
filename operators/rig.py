"""The buttons that work on a finished rig."""

import bpy
from bpy.types import Context, Event
from bpy_extras import view3d_utils

from ..core.errors import PanoError
from ..scene.owned import has_rig, part_of


class RigOperator:
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return has_rig(context.scene) and context.mode == "OBJECT"


class AddProbes(RigOperator, bpy.types.Operator):
    """Stand a grey ball, a chrome ball and a glossy ring on open ground"""

    bl_idname = "pano_extrapolate.add_probes"
    bl_label = "Add Probes"

    def execute(self, context: Context) -> set[str]:
        from ..scene.objects import add_probes

        add_probes(context.scene)
        return {"FINISHED"}


class DropObject(RigOperator, bpy.types.Operator):
    """Click in the photo to stand the selected objects there"""

    bl_idname = "pano_extrapolate.drop_object"
    bl_label = "Drop Selected on Surface"

    @classmethod
    def poll(cls, context: Context) -> bool:
        in_view = context.area is not None and context.area.type == "VIEW_3D"
        return super().poll(context) and in_view and bool(context.selected_objects)

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        from ..scene.objects import drop

        if event.value != "PRESS" or event.type not in ("LEFTMOUSE", "RIGHTMOUSE", "ESC"):
            return {"RUNNING_MODAL"}
        context.window.cursor_modal_restore()
        if event.type != "LEFTMOUSE":
            return {"CANCELLED"}
        region = next(region for region in context.area.regions if region.type == "WINDOW")
        click = region, region.data, (event.mouse_x - region.x, event.mouse_y - region.y)
        origin = view3d_utils.region_2d_to_origin_3d(*click)
        try:
            drop(
                context.scene,
                context.selected_objects,
                origin,
                view3d_utils.region_2d_to_vector_3d(*click),
            )
        except PanoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class ResetKeyLight(RigOperator, bpy.types.Operator):
    """Forget your edits to the key light, and go back to the estimate"""

    bl_idname = "pano_extrapolate.reset_key_light"
    bl_label = "Reset Key Light"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return part_of(context.scene, "Key Light") is not None

    def execute(self, context: Context) -> set[str]:
        from ..scene.key_light import reset_key_light

        reset_key_light(context.scene)
        return {"FINISHED"}


class RemoveRig(RigOperator, bpy.types.Operator):
    """Delete the rig, and restore your world, camera, lights, compositor and colour settings"""

    bl_idname = "pano_extrapolate.remove_rig"
    bl_label = "Remove Rig"

    def execute(self, context: Context) -> set[str]:
        from ..scene.rig import remove_rig

        remove_rig(context.scene)
        return {"FINISHED"}
