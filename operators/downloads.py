"""The buttons that fetch something. Nothing else in the add-on goes online."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context

from ..core.library.poly_haven_names import SIZES
from ..interface.errand import Errand, Offer, offers
from ..interface.live import follower
from ..interface.preferences import set_preference
from ..worker.client import worker
from .working import WorkerOperator

PIXELS_PER_K = 1024


class OnlineOperator(WorkerOperator):
    @classmethod
    def poll(cls: bpy.types.Operator, context: Context) -> bool:
        if not bpy.app.online_access:
            cls.poll_message_set("Allow Online Access in Preferences > System > Network")
            return False
        return WorkerOperator.poll(context)


def _users_folder(name: str) -> str:
    """Among Blender's user data, which outlasts an update of the add-on."""
    return bpy.utils.user_resource("DATAFILES", path=f"pano_extrapolate/{name}")


class FindHDRIs(OnlineOperator, bpy.types.Operator):
    """Ask Poly Haven for its free CC0 HDRIs. You are told the size before any is downloaded"""

    bl_idname = "pano_extrapolate.find_hdris"
    bl_label = "Get HDRIs from Poly Haven"

    place: StringProperty(
        description="Only this one, at the panorama's size. Empty takes all, at the smallest",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def start(self, context: Context) -> Errand:
        settings = context.scene.pano_extrapolate
        self.library = settings.library_folder() or _users_folder("hdris")
        self.folder = str(Path(self.library, self.place).parent) if self.place else self.library
        size = f"{int(settings.width) // PIXELS_PER_K}k" if self.place else SIZES[0]
        only = [Path(self.place).name] if self.place else []
        return Errand("plan_hdris", folder=self.folder, size=size, only=only)

    def finish(self, _context: Context, _errand: Errand) -> None:
        offers[:] = [Offer(**worker.result, folder=self.folder, library=self.library)]


class DownloadHDRIs(OnlineOperator, bpy.types.Operator):
    """Download them into the library. Esc stops it, and it resumes when you next ask"""

    bl_idname = "pano_extrapolate.download_hdris"
    bl_label = "Download"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and bool(offers)

    def start(self, _context: Context) -> Errand:
        offer = self.offer = offers[0]
        places = {"folder": offer.folder, "library": offer.library}
        return Errand("download_hdris", downloads=offer.downloads, **places)

    def finish(self, context: Context, _errand: Errand) -> None:
        offers.clear()
        settings = context.scene.pano_extrapolate
        settings.use_library = True
        if not (settings.library_folder() or set_preference("library", self.offer.library)):
            settings.library = self.offer.library
        follower.nudge(context.scene)


class DeclineHDRIs(bpy.types.Operator):
    """Download nothing"""

    bl_idname = "pano_extrapolate.decline_hdris"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def execute(self, _context: Context) -> set[str]:
        offers.clear()
        return {"FINISHED"}


class DownloadDepthModel(OnlineOperator, bpy.types.Operator):
    """Fetch Depth Anything V2 Small (Apache 2.0) from huggingface.co, and use it for depth"""

    bl_idname = "pano_extrapolate.download_depth_model"
    bl_label = "Download Depth Anything (about 100 MB)"

    def start(self, _context: Context) -> Errand:
        self.folder = _users_folder("depth_anything")
        return Errand("download_depth", folder=self.folder)

    def finish(self, context: Context, _errand: Errand) -> None:
        set_preference("depth_model", self.folder)
        follower.nudge(context.scene)
        self.report({"INFO"}, f"The depth model is in {self.folder}")
