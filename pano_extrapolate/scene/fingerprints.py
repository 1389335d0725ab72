"""Describing a data-block in plain values, so that a later edit to it can be found.

Only what changes the result is described: not names, selections or where nodes lie. Two
descriptions are compared on the keys that both have, as another Blender may have other settings.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy_extras.anim_utils import action_get_channelbag_for_slot
from numpy.typing import NDArray

from .camera_track import TRACK_MARK, TRACKED, track_curves, track_of

Values = dict[str, Any]
Roles = Mapping[bpy.types.ID, str]

WITH_SETTINGS = ("OBJECT", "CAMERA", "LIGHT", "MATERIAL", "WORLD")
NESTED_SETTINGS = ("cycles", "dof")
UNDESCRIBED = (
    *("matrix_", "dimensions", "angle_x", "angle_y"),  # other views of what is described
    *("active_", "paint_"),  # the state of the interface
    *("use_nodes", "subsurface_method"),  # a later Blender changes them as it opens the file
)
# The mesh attributes whose values are described: the field to read, its type and its width.
MESH_ATTRIBUTES = {
    "position": ("vector", np.float32, 3),
    ".corner_vert": ("value", np.int32, 1),
    "material_index": ("value", np.int32, 1),
    "sharp_face": ("value", bool, 1),
}
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Fingerprint:
    settings: Values  # by data path; each can be set back by itself
    content: Values  # geometry, nodes or pixels, which stand or fall as a whole

    @classmethod
    def of(cls, part: bpy.types.ID, roles: Roles) -> "Fingerprint":
        """The data-blocks that it uses are described by their `roles`, as names can change."""
        return cls(settings_of(part), _content_of(part, roles))

    @classmethod
    def from_json(cls, text: str) -> "Fingerprint":
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))


def changes(before: Values, after: Values) -> Values:
    """The values of `after` that differ."""
    return {key: new for key, new in after.items() if key in before and _differ(before[key], new)}


def _differ(old: Any, new: Any) -> bool:
    if old == new:
        return False
    if isinstance(new, float | list) and not isinstance(old, str):
        return not np.allclose(old, new, TOLERANCE, TOLERANCE)
    return True


def settings_of(part: bpy.types.ID) -> Values:
    if part.id_type not in WITH_SETTINGS:
        return {}
    found = _plain_properties(part, bpy.types.ID)
    if part.id_type == "CAMERA":
        del found["angle"]  # another view of the lens
    if track_of(part):  # its keyframes move it, which is no edit
        found = {name: value for name, value in found.items() if name not in TRACKED}
    for name in NESTED_SETTINGS:
        if nested := getattr(part, name, None):
            values = _plain_properties(nested, bpy.types.PropertyGroup)
            found |= {f"{name}.{key}": value for key, value in values.items()}
    return found


def _plain_properties(struct: bpy.types.bpy_struct, base: type[bpy.types.bpy_struct]) -> Values:
    """The numbers, switches and choices that can be set, but for those that `base` has."""
    inherited = set(base.bl_rna.properties.keys())
    return {
        name: _plain(getattr(struct, name))
        for name, about in struct.bl_rna.properties.items()
        if about.type in ("BOOLEAN", "INT", "FLOAT", "ENUM")
        and not (about.is_readonly or about.is_enum_flag or getattr(about, "is_deprecated", False))
        and not (name in inherited or name.startswith(UNDESCRIBED))
    }


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else list(value)


def _content_of(part: bpy.types.ID, roles: Roles) -> Values:
    if isinstance(part, bpy.types.Mesh):
        return _mesh(part, roles)
    if isinstance(part, bpy.types.Image):
        return _image(part)
    if isinstance(part, bpy.types.Action) and TRACK_MARK in part:
        return {"keyframes": _keyframes(track_curves(part))}
    if isinstance(part, bpy.types.ShaderNodeTree):
        return _nodes(part, roles)
    if isinstance(part, bpy.types.Material | bpy.types.World | bpy.types.Light):
        return _nodes(part.node_tree, roles) if part.node_tree else {}
    return {}


def _image(image: bpy.types.Image) -> Values:
    is_linked = image.source in ("MOVIE", "SEQUENCE")  # so saving elsewhere changes its path
    path = bpy.path.basename(image.filepath) if is_linked else image.filepath
    return {
        "is painted": image.is_dirty,
        "file": zlib.crc32(image.packed_file.data) if image.packed_file else path,
        "source": image.source,
        "colour space": image.colorspace_settings.name,
    }


def _column(items: bpy.types.bpy_prop_collection, name: str, dtype: type, width: int) -> int:
    """Zeros count as nothing, as Blender adds and drops attributes that hold only zeros."""
    values: NDArray[Any] = np.empty(width * len(items), dtype)
    items.foreach_get(name, values)
    return zlib.crc32(values.data) if values.any() else 0


def _mesh(mesh: bpy.types.Mesh, roles: Roles) -> Values:
    layers = {each.name for each in mesh.attributes if not each.is_internal} - set(MESH_ATTRIBUTES)
    values = {
        name: _column(mesh.attributes[name].data, *layout) if name in mesh.attributes else 0
        for name, layout in MESH_ATTRIBUTES.items()
    }
    slots = {
        f"material {index}": roles.get(material, "other")
        for index, material in enumerate(mesh.materials)
        if material
    }
    return {
        **values,
        **slots,
        "slots": len(mesh.materials),
        "uvs": _column(mesh.uv_layers[0].uv, "vector", np.float32, 2) if mesh.uv_layers else 0,
        "edges": len(mesh.edges),
        "layers": ", ".join(sorted(layers)),
        "has shape keys": mesh.shape_keys is not None,
        "has weights": any(obj.vertex_groups for obj in bpy.data.objects if obj.data == mesh),
    }


def curves_of(owner: bpy.types.ID) -> list[bpy.types.FCurve]:
    """Its keyframed curves and its drivers."""
    if not (animation := owner.animation_data):
        return []
    channels = action_get_channelbag_for_slot(animation.action, animation.action_slot)
    return [*(channels.fcurves if channels else ()), *animation.drivers]


def _keyframes(curves: Iterable[bpy.types.FCurve]) -> int:
    return sum(_column(curve.keyframe_points, "co", np.float32, 2) for curve in curves)


def _nodes(tree: bpy.types.NodeTree, roles: Roles) -> Values:
    seen: Counter[str] = Counter()
    labels = {}  # a node's own name may be translated
    for node in tree.nodes:
        seen[node.bl_idname] += 1
        labels[node] = f"{node.bl_idname.removeprefix('ShaderNode')} {seen[node.bl_idname]}"
    curves = curves_of(tree)
    animated = {curve.data_path for curve in curves}
    found: Values = {
        "nodes": zlib.crc32(" ".join(sorted(labels.values())).encode()),
        "curves": len(curves),
        "keyframes": _keyframes(curves),
    }
    for node, label in labels.items():
        found |= {f"{label}: {key}": value for key, value in _node(node, roles, animated)}
    for link in tree.links:
        source = f"{labels[link.from_node]}: {link.from_socket.identifier}"
        key = f"{labels[link.to_node]}: {link.to_socket.identifier}"
        found[key] = "muted" if link.is_muted else source
    return found | {"links": len(tree.links)}


def _node(node: bpy.types.Node, roles: Roles, animated: set[str]) -> Iterator[tuple[str, Any]]:
    yield "mute", node.mute
    yield from _plain_properties(node, bpy.types.Node).items()
    for name in ("image", "node_tree", "object"):
        if used := getattr(node, name, None):  # one that was deleted is no edit to this tree
            yield name, roles.get(used, "other")
    for socket in node.outputs if node.type in ("VALUE", "RGB") else node.inputs:
        has_value = socket.enabled and socket.type in ("VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA")
        if has_value and not (animated and socket.path_from_id("default_value") in animated):
            yield socket.identifier, _plain(socket.default_value)
