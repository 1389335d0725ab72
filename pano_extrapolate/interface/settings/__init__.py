"""What the artist sets for a scene, in the panel: the photo here, and the rest by topic."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, IntProperty, PointerProperty
from bpy.types import Context

from ...core.options import Options
from ...scene.owned import has_rig
from ..photo import is_other_photo
from ..preferences import absolute, preference
from . import camera, clip, evidence, library, light, objects, scale, surroundings
from .topic import file, follow

if TYPE_CHECKING:
    from ...core.environment.description import Environment

_CORRECTED = (camera, clip, evidence, library, light, objects, scale)
OF_ONE_PHOTO = tuple(name for topic in _CORRECTED for name in topic.CORRECTIONS)


def _pick_file(settings: "Settings", context: Context) -> None:
    if settings.is_showing_result:
        return
    if is_other_photo(settings.id_data, settings.filepath):
        settings.start_afresh()
    _pick_image(settings, context)  # which counts once the path is cleared


def _pick_image(settings: "Settings", _context: Context) -> None:
    if (
        (settings.image or settings.movie_clip)
        and not settings.filepath
        and has_rig(settings.id_data)
    ):
        settings.start_afresh()


class Settings(
    camera.CameraSettings,
    clip.ClipSettings,
    scale.ScaleSettings,
    evidence.EvidenceSettings,
    library.LibrarySettings,
    light.LightSettings,
    objects.ObjectSettings,
    surroundings.SurroundingsSettings,
    bpy.types.PropertyGroup,
):
    filepath: file(
        "Photo",
        "A picture, an fSpy project, a movie, or a sequence as name_####.ext",
        update=_pick_file,
    )
    image: PointerProperty(
        name="Image",
        description="An image in this file, used if no photo is set",
        type=bpy.types.Image,
        update=_pick_image,
    )
    movie_clip: PointerProperty(
        name="Movie Clip",
        description="A clip in this file, used if no photo is set",
        type=bpy.types.MovieClip,
        update=_pick_image,
    )
    live: BoolProperty(
        name="Live", description="Update the rig whenever a setting changes", default=True
    )
    is_behind: BoolProperty(description="The rig has yet to follow a change", options={"HIDDEN"})
    paintings: IntProperty(
        description="Counts the changes to masks, which are no settings",
        options={"HIDDEN"},
        update=follow,
    )
    is_showing_result: BoolProperty(options={"HIDDEN"})

    def options(self, afresh: bool = False) -> Options:
        """`afresh` leaves out whatever belongs to the photo that the rig has."""
        return Options(
            depth_model=preference("depth_model") or None,
            **self.surroundings_options(),
            **({} if afresh else self._corrections()),
        )

    def _corrections(self) -> dict[str, Any]:
        """What the artist has said about this one photo, as options."""
        return {
            **self.camera_options(),
            **self.clip_options(),
            **self.scale_options(),
            **self.light_options(),
            **self.object_options(),
            **({} if self.hdri else self._invented_from()),
        }

    def _invented_from(self) -> dict[str, Any]:
        repaint = self.mask_options("repaint", absolute(self.repaint))
        return self.library_options() | self.evidence_options() | repaint

    def state(self) -> tuple[Options, int]:
        """It changes whenever the rig has to follow."""
        return self.options(), self.paintings

    def start_afresh(self) -> None:
        """Forget what belongs to one photo."""
        for name in OF_ONE_PHOTO:
            self.property_unset(name)

    def show_result(self, filepath: str, source: "Environment") -> None:
        """Show what was found, and the photo if it did not come from these settings."""
        self.is_showing_result = True  # this is not the artist's editing, so it locks nothing
        self.filepath = filepath or self.filepath
        self.show_camera(source.camera)
        self.show_height(source.camera_height)
        self.show_unless_held(gloss=source.gloss)
        self.is_showing_result = False
        self.is_behind = False


CLASSES = (evidence.OtherPhoto, Settings)
