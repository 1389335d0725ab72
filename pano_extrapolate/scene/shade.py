"""The plate's real shadows, cast on objects by a sheet that stands before the sun.

Only rays to the sun see the sheet. It follows each back to the ground, and stops it if the plate
shows shade there. It is a shadow catcher, so its shadows count as part of the photo, and an
object's shadow adds nothing to them.
"""

import json
from dataclasses import asdict

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.environment import description as names
from ..core.environment.description import Environment
from ..core.environment.lights import Sun
from .nodes import Nodes, Socket, cleared
from .owned import Owned
from .projecting import frame_position
from .see_through import heads_for_sun, way_back

CASTER = "Shade Caster"
MAPS = "Shade Maps"
ROLES = (CASTER, f"{CASTER} Data", f"{CASTER} Finish", MAPS, "Shade", "Caster Heights")
# In camera heights. From so far, the sheet hides next to nothing of the sky.
SHEET_DISTANCE = 600
SHEET_HALF_SIDE = 70
NEAREST_DEPTH = 0.05  # metres; ground behind the camera takes the shade of the ground before it
SEEN_BY = {
    "camera": False,
    "diffuse": False,
    "volume_scatter": False,
    "glossy": True,
    "transmission": True,
}


def build_shade_maps(owned: Owned, source: Environment) -> bpy.types.NodeTree | None:
    """A node group that reads the maps at a point of the ground, in the set's axes."""
    if source.shade is None:
        for role in ROLES:
            owned.discard(role)
        return None
    owned.record["shade"] = json.dumps(asdict(source.shade))  # for the exporters
    group = owned.part(MAPS, lambda name: bpy.data.node_groups.new(name, "ShaderNodeTree"))
    if not group.interface.items_tree:
        group.interface.new_socket("Point", socket_type="NodeSocketVector")
        for name in ("Sunlit", "Caster Height"):
            group.interface.new_socket(name, in_out="OUTPUT", socket_type="NodeSocketFloat")
    group.nodes.clear()
    nodes = Nodes(group)
    ray = nodes.vector("SUBTRACT", nodes("NodeGroupInput"), source.frames[0].position)
    u, v, _ = frame_position(nodes, ray, source.shade.camera, NEAREST_DEPTH)
    position = nodes("ShaderNodeCombineXYZ", {0: u, 1: v})

    def read(role: str, name: str) -> Socket:
        image = owned.image(role, source.folder / name)
        return nodes("ShaderNodeTexImage", {0: position}, image=image, extension="EXTEND")

    sunlit = read("Shade", names.SHADE)
    heights = read("Caster Heights", names.CASTER_HEIGHTS)
    nodes.add("NodeGroupOutput", {0: sunlit, 1: heights})
    nodes.arrange()
    return group


def _build_material(
    material: bpy.types.Material,
    maps: bpy.types.NodeTree,
    sun: Sun,
    slope: tuple[float, float],
    scale: float,
) -> None:
    nodes = cleared(material)
    # For exporters and EEVEE, which would show a solid sheet.
    unseen = nodes("ShaderNodeBsdfPrincipled", {"Alpha": 0})
    portable = nodes.add("ShaderNodeOutputMaterial", {0: unseen})

    def rise(vector: Socket) -> Socket:
        """Above the ground."""
        return nodes.vector("DOT_PRODUCT", vector, (-slope[0], -slope[1], 1))

    here = nodes.add("ShaderNodeTexCoord").outputs["Object"]
    back = way_back(nodes)
    to_ground = nodes.math("DIVIDE", rise(here), nodes.math("ABSOLUTE", rise(back)))
    point = nodes.vector("MULTIPLY_ADD", back, to_ground, here)
    sunlit, caster_height = nodes.add("ShaderNodeGroup", {0: point}, node_tree=maps).outputs

    path = nodes.add("ShaderNodeLightPath").outputs
    length = nodes.math("DIVIDE", path["Ray Length"], scale)
    start_height = nodes.math("MULTIPLY_ADD", length, rise(back), rise(here))
    is_past_caster = nodes.math("GREATER_THAN", start_height, caster_height)
    # A mirror in the shade loses the sun's glint, but not the sky round it.
    is_for_sun = nodes.math("MAXIMUM", path["Is Shadow Ray"], heads_for_sun(nodes, back, sun))
    is_exempt = nodes.math("MAXIMUM", is_past_caster, nodes.math("SUBTRACT", 1, is_for_sun))
    passing = nodes("ShaderNodeBsdfTransparent", {0: nodes.math("MAXIMUM", sunlit, is_exempt)})
    nodes.add("ShaderNodeOutputMaterial", {0: passing}, target="CYCLES")
    portable.is_active_output = True
    nodes.arrange()


def build_shade_caster(owned: Owned, source: Environment, anchor: Matrix) -> None:
    """Call it after `build_shade_maps`."""
    if source.shade is None:
        return
    sun = next(light for light in source.lights if isinstance(light, Sun))
    facing = Vector(sun.direction).to_track_quat("Z", "Y")
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * SHEET_HALF_SIDE
    points = [
        facing @ Vector((*corner, SHEET_DISTANCE)) * source.camera_height for corner in corners
    ]
    material = owned.part(f"{CASTER} Finish", bpy.data.materials.new)
    _build_material(material, owned.get(MAPS), sun, source.slope, anchor.median_scale)
    sheet = owned.object(CASTER, bpy.data.meshes.new)
    sheet.data.clear_geometry()
    sheet.data.from_pydata(points, [], [range(len(points))])
    sheet.data.materials.clear()
    sheet.data.materials.append(material)
    sheet.matrix_basis = anchor
    sheet.is_shadow_catcher = True
    sheet.display_type = "BOUNDS"
    for kind, is_seen in SEEN_BY.items():
        setattr(sheet, f"visible_{kind}", is_seen)
