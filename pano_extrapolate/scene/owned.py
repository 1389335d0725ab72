"""Finding the data that belongs to a scene's rig, whatever the artist has renamed it to."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import PanoError
from .colour_spaces import LINEAR, SRGB, choose

RECORD = "pano_extrapolate_rig"  # a custom property of the scene, so it outlives the add-on
FORMAT_VERSION = 2
PANORAMA = "Ambient"  # the role of the world's picture, by the name that saved rigs have for it
RENAMED = {"BLENDER_EEVEE_NEXT": "BLENDER_EEVEE"} if bpy.app.version >= (5, 0) else {}


def has_rig(scene: bpy.types.Scene) -> bool:
    return RECORD in scene


def part_of(scene: bpy.types.Scene, role: str) -> Any:
    """None if there is no rig, or the artist has deleted that part."""
    return scene[RECORD]["parts"].get(role) if has_rig(scene) else None


def parts_of(scene: bpy.types.Scene) -> dict[str, Any]:
    """By role."""
    parts = scene[RECORD]["parts"].items() if has_rig(scene) else ()
    return {role: part for role, part in parts if part}


def plate_id(scene: bpy.types.Scene) -> str:
    """Which plate the rig holds; empty if none, or if that is not known."""
    return scene[RECORD].get("plate_id", "") if part_of(scene, "Plate") else ""


def is_baked(scene: bpy.types.Scene) -> bool:
    return part_of(scene, "Blend") is not None


def part_ids(scene: bpy.types.Scene) -> set[int]:
    return {part.session_uid for part in parts_of(scene).values()}


def calibration_of(scene: bpy.types.Scene) -> dict[str, Any]:
    """The content of camera.json."""
    return json.loads(scene[RECORD].get("camera", "{}"))


def sources_of(scene: bpy.types.Scene) -> dict[str, Any]:
    """The content of sources.json. Empty if no library was used."""
    return json.loads(scene[RECORD].get("sources", "{}")) if has_rig(scene) else {}


def held_roles(scene: bpy.types.Scene) -> list[str]:
    """Of the parts that updates leave alone, as the artist has edited them."""
    return [role for role in scene[RECORD].get("held", ()) if part_of(scene, role)]


def kept_names(scene: bpy.types.Scene) -> list[str]:
    """Of the old parts that have been set aside since the last press."""
    return json.loads(scene[RECORD].get("kept", "[]"))


def set_path(owner: bpy.types.ID, path: str, value: Any) -> None:
    parent, _, name = path.rpartition(".")
    setattr(owner.path_resolve(parent) if parent else owner, name, value)


class Owned:
    """The rig's record: its data-blocks by role, and facts about how it was made."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        if not has_rig(scene):
            scene[RECORD] = {"format_version": FORMAT_VERSION, "parts": {}, "borrowed": {}}
        self.scene = scene
        self.record = scene[RECORD]
        if self.record["format_version"] > FORMAT_VERSION:
            raise PanoError("this rig was made by a later release: update Pano Extrapolate")

    def section(self, name: str) -> Any:
        """A mapping within the record, made if it is not there yet."""
        if name not in self.record:
            self.record[name] = {}
        return self.record[name]

    def get(self, role: str) -> Any:
        """A part to read or refer to. One that is to be written comes from `part`."""
        return part_of(self.scene, role)

    def part(self, role: str, make: Callable[[str], bpy.types.ID]) -> Any:
        """The data-block with this role, made from its name if it does not exist yet."""
        if self.get(role) is None:
            self.record["parts"][role] = make(f"Pano {role}")
        return self.get(role)

    def object(self, role: str, make_data: Callable[[str], bpy.types.ID]) -> bpy.types.Object:
        """An object in the rig's collection."""
        collection = self.part("Extrapolate", bpy.data.collections.new)
        if collection not in self.scene.collection.children_recursive:
            self.scene.collection.children.link(collection)
        data = self.part(f"{role} Data", make_data)
        obj = self.part(role, lambda name: bpy.data.objects.new(name, data))
        if obj.data != data:
            obj.data = data
        if obj not in self.scene.objects.values():
            collection.objects.link(obj)
        return obj

    def image(self, role: str, path: Path, is_data: bool = False) -> bpy.types.Image:
        """Load and pack a picture, into the data-block that has its role."""
        image = self.part(role, lambda name: bpy.data.images.new(name, 1, 1))
        if image.packed_file:
            image.unpack(method="REMOVE")
        image.source = "FILE"
        image.filepath = str(path)
        spaces = LINEAR if path.suffix == ".exr" else SRGB
        choose(partial(setattr, image.colorspace_settings, "name"), spaces)
        if is_data:  # whatever the configuration calls that
            image.colorspace_settings.is_data = True
        image.pack()
        image.filepath_raw = image.packed_files[0].filepath = f"//textures/{path.name}"
        return image

    def disown(self, role: str) -> None:
        """Forget a part. It stays in the file, as the artist's own."""
        for name in ("parts", "fingerprints", "held"):
            self.section(name).pop(role, None)

    def discard(self, role: str) -> None:
        if part := self.get(role):
            self.disown(role)
            bpy.data.batch_remove([part])

    def borrow(self, path: str, value: Any) -> None:
        """Change a setting of the scene, remembering what the artist had the first time."""
        if path not in self.record["borrowed"]:
            before = self.scene.path_resolve(path)
            self.record["borrowed"][path] = {} if before is None else {"value": before}
        set_path(self.scene, path, value)

    def give_back(self) -> None:
        """Restore every setting that was borrowed."""
        borrowed = self.record["borrowed"].to_dict()
        # A look belongs to a view transform, so it can only be restored after it.
        for path in sorted(borrowed, key=lambda path: path.endswith(".look")):
            value = borrowed[path].get("value")
            # Its view layer, or in another Blender the setting or the value, may be gone.
            with suppress(ValueError, AttributeError, TypeError):
                set_path(self.scene, path, RENAMED.get(value, value))

    def erase_record(self) -> None:
        del self.scene[RECORD]
        if bpy.app.version >= (5, 0) and (copies := self.scene.bl_system_properties_get()):
            copies.pop(RECORD, None)  # made as it opened a file from Blender 4
