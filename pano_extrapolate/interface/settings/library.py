"""The folder of HDRIs that the surroundings are borrowed from."""

from typing import Any

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ..preferences import absolute, preference
from .topic import RELATIVE, Topic, follow

CORRECTIONS = ("place",)


def _asset_libraries(_settings: object, context: Context, _typed: str) -> list[tuple[str, str]]:
    return [(each.path, each.name) for each in context.preferences.filepaths.asset_libraries]


def choose_anew(settings: Topic, context: Context) -> None:
    """The update of a field that changes which places fit, so that a picked one no longer does."""
    settings.property_unset("place")
    follow(settings, context)


class LibrarySettings(Topic):
    use_library: BoolProperty(
        name="Use Library",
        description="Borrow the surroundings from the best fitting HDRI",
        default=True,
        update=follow,
    )
    library: StringProperty(
        name="Library",
        description="A folder of HDRIs, such as an asset library. Empty uses the preferences' one",
        subtype="DIR_PATH",
        options=RELATIVE,
        search=_asset_libraries,
        update=choose_anew,
    )
    place: StringProperty(
        description="The HDRI to borrow from. Empty takes the best fitting",
        options={"HIDDEN"},
        update=follow,
    )

    def library_folder(self) -> str | None:
        return absolute(self.library or preference("library")) if self.use_library else None

    def library_options(self) -> dict[str, Any]:
        return {"place": self.place} if self.place and self.library_folder() else {}
