"""The buttons that work on a finished rig."""

import bpy
from bpy.types import Context

from ..scene.key_light import reset_key_light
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
        from ..scene.probes import add_probes

        add_probes(context.scene)
        return {"FINISHED"}


class ResetKeyLight(RigOperator, bpy.types.Operator):
    """Forget your edits to the key light, and go back to the estimate"""

    bl_idname = "pano_extrapolate.reset_key_light"
    bl_label = "Reset Key Light"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return part_of(context.scene, "Key Light") is not None

    def execute(self, context: Context) -> set[str]:
        reset_key_light(context.scene)
        return {"FINISHED"}


class RemoveRig(RigOperator, bpy.types.Operator):
    """Delete the rig, and restore your world, camera, lights, compositor and colour settings"""

    bl_idname = "pano_extrapolate.remove_rig"
    bl_label = "Remove Rig"

    def execute(self, context: Context) -> set[str]:
        from ..scene.removal import remove_rig

        if kept := remove_rig(context.scene):
            self.report({"INFO"}, f"Kept in the file: {', '.join(kept)}")
        return {"FINISHED"}
