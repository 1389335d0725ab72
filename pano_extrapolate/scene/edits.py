"""Keeping the artist's edits while the rig is rebuilt.

Builders overwrite their parts blindly, and know nothing of this. Each part's fingerprint is stored
as it is built, so what differs from it later is an edit. An edited setting is put back after the
builder has run. If geometry, nodes or pixels were edited, the builder is handed a stand-in, which
is then thrown away. Either way the part is held back, until the artist asks for a rebuild.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

import bpy

from .camera_track import has_own_animation
from .copies import separate_scenes
from .fingerprints import Fingerprint, Roles, Values, changes, settings_of
from .migration import UNCHECKED, migrate
from .owned import Owned, kept_names, parts_of, set_path

# These flow back to the engine, so the key light's builder merges them itself.
MERGED_BY_BUILDER = {
    "Key Light": ("rotation_euler", "rotation_mode"),
    "Key Light Data": ("energy", "color", "angle", "exposure", "use_temperature", "temperature"),
}
VIEWPORT_SETTINGS = ("display_", "show_", "clip_")  # they stay too, but are worth no notice


@dataclass(frozen=True)
class Edit:
    """How a part differs from what was built."""

    settings: Values  # the artist's, by data path
    is_content: bool

    def __bool__(self) -> bool:
        return self.is_content or bool(self.settings)


def _roles(owned: Owned) -> Roles:
    return {part: role for role, part in parts_of(owned.scene).items()}


def _stored(owned: Owned, role: str) -> Fingerprint:
    text = owned.section("fingerprints").get(role)
    return Fingerprint.from_json(text) if text else Fingerprint({}, {})


def remember(owned: Owned, *roles: str) -> None:
    """Take the parts as they are now for what was built."""
    known = _roles(owned)
    for role in filter(owned.get, roles):
        owned.section("fingerprints")[role] = Fingerprint.of(owned.get(role), known).to_json()


def find_edits(owned: Owned, roles: Collection[str] | None = None) -> dict[str, Edit]:
    """By role, among these parts or all."""
    migrate(owned)
    known = _roles(owned)
    edits = {}
    for part, role in known.items():
        if roles is None or role in roles:
            built = _stored(owned, role)
            now = Fingerprint.of(part, known)
            settings = changes(built.settings, now.settings)
            for path in MERGED_BY_BUILDER.get(role, ()):
                settings.pop(path, None)
            edits[role] = Edit(settings, bool(changes(built.content, now.content)))
    return {role: edit for role, edit in edits.items() if edit}


def has_additions(obj: bpy.types.Object) -> bool:
    """Whether the artist has given it what no builder touches, and so no fingerprint holds."""
    return bool(obj.modifiers or obj.constraints or obj.parent or has_own_animation(obj))


def set_aside(part: bpy.types.ID, name: str) -> str:
    """Keep a data-block in the file though nothing uses it. Returns the name that it got."""
    if isinstance(part, bpy.types.Image) and part.is_dirty:
        part.pack()
    part.name = name
    part.use_fake_user = True
    return part.name


def keep_if_unchecked(owned: Owned, role: str) -> str | None:
    """Copy a part that may hold an edit which no fingerprint can show. Returns the copy's name."""
    if not (owned.section(UNCHECKED).pop(role, None) and (part := owned.get(role))):
        return None
    copy = part.copy()
    for index in range(len(getattr(copy, "materials", ()))):
        copy.materials[index] = None  # or it would keep the whole rig in the file
    return set_aside(copy, f"{part.name} (old)")


def settle_objects(owned: Owned) -> None:
    """Bring the record up to date with the rig's objects, so that it holds what they show."""
    for role, part in parts_of(owned.scene).items():
        if isinstance(part, bpy.types.Object):
            if part.mode != "OBJECT":  # until then, edits are not in its mesh
                with bpy.context.temp_override(active_object=part, object=part):
                    bpy.ops.object.mode_set(mode="OBJECT")
            owned.record["parts"][f"{role} Data"] = part.data


class EditGuard(Owned):
    """The record that builders are given, inside a `with` block.

    The edited parts among `rebuild`, or all if `afresh`, are set aside instead of held back.
    `roles`, if given, are all that the builders will write, which saves checking the rest.
    """

    def __init__(
        self,
        scene: bpy.types.Scene,
        rebuild: Collection[str] = (),
        afresh: bool = False,
        roles: Collection[str] | None = None,
    ) -> None:
        super().__init__(scene)
        separate_scenes()
        if roles is None:
            settle_objects(self)
        self.edits = find_edits(self, roles)
        self.edited_parts = {self.get(role) for role in self.edits}
        self.rebuild = set(self.edits if afresh else rebuild)
        self.written: set[str] = set()
        self.originals: dict[str, bpy.types.ID] = {}  # whose roles stand-ins have for now

    def part(self, role: str, make: Callable[[str], bpy.types.ID]) -> Any:
        if role not in self.written:
            self.written.add(role)
            self._make_way(role)
        return super().part(role, make)

    def _make_way(self, role: str) -> None:
        if not (role in self.edits and self.edits[role].is_content):
            self._note_kept(keep_if_unchecked(self, role))
            return
        self.section(UNCHECKED).pop(role, None)
        original = self.originals[role] = self.record["parts"].pop(role)
        if isinstance(original, bpy.types.Light):  # its builder reads its settings
            self.record["parts"][role] = original.copy()

    def discard(self, role: str) -> None:
        """An edited part is set aside instead, and one that an edited part uses is left to it."""
        if not (part := self.get(role)):
            return
        if role in self.originals:  # this is its stand-in
            original = self.originals.pop(role)
            self._note_kept(set_aside(original, f"{original.name} (edited)"))
            super().discard(role)
        elif role in self.edits:
            self.disown(role)
            self._note_kept(set_aside(part, f"{part.name} (edited)"))
            for collection in getattr(part, "users_collection", ()):
                collection.objects.unlink(part)
        elif bpy.data.user_map(subset=[part])[part] & self.edited_parts:
            self.disown(role)
        else:
            super().discard(role)
        self.edits.pop(role, None)

    def _note_kept(self, name: str | None) -> None:
        if name:
            self.record["kept"] = json.dumps([*kept_names(self.scene), name])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.rebuild.clear()
        for role in self.written:
            self.section("held").pop(role, None)
        for role, original in self.originals.items():
            if role in self.rebuild:
                self._replace(role, original)
            else:
                self._reinstate(role, original)
        for role in self.written - (self.originals.keys() - self.rebuild):
            if role in self.edits and role not in self.originals:
                self._merge_settings(role)
            else:
                remember(self, role)

    def _replace(self, role: str, original: bpy.types.ID) -> None:
        name = original.name
        original.user_remap(self.get(role))
        self._note_kept(set_aside(original, f"{name} (edited)"))
        self.get(role).name = name

    def _reinstate(self, role: str, original: bpy.types.ID) -> None:
        if stand_in := self.get(role):
            stand_in.user_remap(original)
            bpy.data.batch_remove([stand_in])
        self.record["parts"][role] = original
        self.section("held")[role] = True

    def _merge_settings(self, role: str) -> None:
        part = self.get(role)
        edited = self.edits[role].settings
        built = settings_of(part)
        overwritten = changes(built, edited)
        if role in self.rebuild:
            if overwritten:
                copy = part.copy()
                _assign(copy, overwritten)
                self._note_kept(set_aside(copy, f"{part.name} (edited)"))
            remember(self, role)
            return
        # What the builder left alone is still an edit, so it keeps its old fingerprint.
        before = _stored(self, role).settings
        untouched = {path: before[path] for path in edited.keys() - overwritten.keys()}
        fingerprint = Fingerprint(built | untouched, Fingerprint.of(part, _roles(self)).content)
        self.section("fingerprints")[role] = fingerprint.to_json()
        _assign(part, overwritten)
        if not all(path.startswith(VIEWPORT_SETTINGS) for path in overwritten):
            self.section("held")[role] = True


def _assign(part: bpy.types.ID, settings: Values) -> None:
    for path, value in settings.items():
        set_path(part, path, value)
