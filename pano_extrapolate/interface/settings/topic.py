"""What the topics of the settings share: their base class, and the usual kinds of field."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bpy.props import FloatVectorProperty, StringProperty
from bpy.types import Context

from ...scene.masks import drop_painting
from ..live import follower

RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}
Update = Callable[[Any, Context], None]


class Topic:
    """A part of `Settings`. It is no `PropertyGroup`, or Blender would pass over its fields."""

    if TYPE_CHECKING:  # the rest of `Settings` is there at run time

        def __getattr__(self, name: str) -> Any: ...

    def show_unless_held(self, **found: object) -> None:
        """Fill fields in with what was found. Each has a switch `hold_NAME`."""
        for name, value in found.items():
            if not getattr(self, f"hold_{name}"):
                setattr(self, name, value)


def follow(settings: Topic, _context: Context) -> None:
    """The update of a field that the rig must follow."""
    follower.nudge(settings.id_data)


def pixels(count: int) -> object:
    """x and y of each, in the upright photo, from its top left corner."""
    return FloatVectorProperty(size=2 * count, min=0, options={"HIDDEN"}, update=follow)


def file(name: str, description: str, update: Update = follow) -> object:
    return StringProperty(
        name=name, description=description, subtype="FILE_PATH", options=RELATIVE, update=update
    )


def mask_file(role: str, description: str) -> object:
    """A file that is picked takes over from what was painted before."""

    def update(settings: Topic, context: Context) -> None:
        drop_painting(settings.id_data, role)
        follow(settings, context)

    return file(role, description, update)
