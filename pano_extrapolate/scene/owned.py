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
FORMAT_VERSION = 1
RENAMED = {"BLENDER_EEVEE_NEXT": "BLENDER_EEVEE"} if bpy.app.version >= (5, 0) else {}


def has_rig(scene: bpy.types.Scene) -> bool:
    return RECORD in scene


def part_of(scene: bpy.types.Scene, role: str) -> Any:
    """None if there is no rig, or the artist has deleted that part."""
    return scene[RECORD]["parts"].get(role) if has_rig(scene) else None


def plate_id(scene: bpy.types.Scene) -> str:
    """Which plate the rig holds; empty if none, or if that is not known."""
    return scene[RECORD].get("plate_id", "") if part_of(scene, "Plate") else ""


def is_baked(scene: bpy.types.Scene) -> bool:
    return part_of(scene, "Blend") is not None


def part_ids(scene: bpy.types.Scene) -> set[int]:
    return {part.session_uid for part in scene[RECORD]["parts"].values() if part}


def unsure_values(scene: bpy.types.Scene) -> list[str]:
    return list(json.loads(scene[RECORD].get("camera", "{}")).get("unsure", []))


class Owned:
    """The rig's record: its data-blocks by role, and facts about how it was made."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        if not has_rig(scene):
            scene[RECORD] = {"format_version": FORMAT_VERSION, "parts": {}, "borrowed": {}}
        self.scene, self.record = scene, scene[RECORD]
        if self.record["format_version"] > FORMAT_VERSION:
            raise PanoError("this rig was made by a later release: update Pano Extrapolate")

    def get(self, role: str) -> Any:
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
        if not obj.users_collection:
            collection.objects.link(obj)
        return obj

    def image(self, role: str, path: Path) -> bpy.types.Image:
        """Load and pack a picture, into the data-block that has its role."""
        image = self.part(role, lambda name: bpy.data.images.new(name, 1, 1))
        if image.packed_file:
            image.unpack(method="REMOVE")
        image.source, image.filepath = "FILE", str(path)
        spaces = LINEAR if path.suffix == ".exr" else SRGB
        choose(partial(setattr, image.colorspace_settings, "name"), spaces)
        image.pack()
        image.filepath_raw = image.packed_files[0].filepath = f"//textures/{path.name}"
        return image

    def discard(self, role: str) -> None:
        if part := self.get(role):
            del self.record["parts"][role]
            bpy.data.batch_remove([part])

    def borrow(self, path: str, value: Any) -> None:
        """Change a setting of the scene, remembering what the artist had the first time."""
        owner, name = self._setting(path)
        if path not in self.record["borrowed"]:
            before = getattr(owner, name)
            self.record["borrowed"][path] = {} if before is None else {"value": before}
        setattr(owner, name, value)

    def _setting(self, path: str) -> tuple[Any, str]:
        parent, _, name = path.rpartition(".")
        return self.scene.path_resolve(parent) if parent else self.scene, name

    def release(self) -> None:
        """Give back every setting, and delete the parts unless a copy of the scene shares them."""
        borrowed = self.record["borrowed"].to_dict()
        # A look belongs to a view transform, so it can only be restored after it.
        for path in sorted(borrowed, key=lambda path: path.endswith(".look")):
            value = borrowed[path].get("value")
            # Its view layer, or in another Blender the setting or the value, may be gone.
            with suppress(ValueError, AttributeError, TypeError):
                setattr(*self._setting(path), RENAMED.get(value, value))
        parts = set(self.record["parts"].values()) - {None}
        del self.scene[RECORD]
        if bpy.app.version >= (5, 0) and (copies := self.scene.bl_system_properties_get()):
            copies.pop(RECORD, None)  # made as it opened a file from Blender 4
        for other in filter(has_rig, bpy.data.scenes):
            parts -= set(other[RECORD]["parts"].values())
        self._delete(parts)

    def _delete(self, parts: set[bpy.types.ID]) -> None:
        """Whatever the artist has put in our collection, or built from our data, stays."""
        root = self.scene.collection
        for ours in (part for part in parts if part in root.children_recursive):
            for obj in set(ours.objects) - parts - set(root.objects):
                root.objects.link(obj)
            for child in set(ours.children) - set(root.children):
                root.children.link(child)
        unwanted = {part for part in parts if part.id_type in ("OBJECT", "COLLECTION")}
        while unwanted:
            parts = parts - unwanted
            bpy.data.batch_remove(unwanted)
            users = bpy.data.user_map(subset=parts)  # their own counts can be one too high
            unwanted = {part for part in parts if not (users[part] or part.use_fake_user)}
