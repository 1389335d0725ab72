"""Which node tree the rig composites in. That differs between Blender's releases:

- In 4.5 a scene has one tree. The rig's nodes join the artist's.
- In 5.0 to 5.2 a scene points to one tree. The rig has its own, and borrows the pointer.
- From 5.3 a scene has a stack of effects. The rig has its own tree, in an effect of its own.
"""

import bpy

from .owned import Owned, part_of

MARK = "pano_extrapolate"  # on the nodes that we added, and on those of the artist's that we muted
ROLE = "pano_extrapolate_role"  # on those of ours that are looked up later
PART = "Composite"
POINTER = "compositing_node_group"  # from 5.3 it means whichever effect is selected
EFFECT_NAME = "Pano Extrapolate"
HAS_ONE_TREE = bpy.app.version < (5, 0)
HAS_EFFECTS = "compositor_effects" in bpy.types.Scene.bl_rna.properties


def _trees_in_use(scene: bpy.types.Scene) -> list[bpy.types.NodeTree]:
    if HAS_EFFECTS:
        return [effect.node_group for effect in scene.compositor_effects if effect.node_group]
    tree = scene.node_tree if HAS_ONE_TREE else scene.compositing_node_group
    return [tree] if tree else []


def find_tree(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    """The tree with the rig's nodes. In a file from Blender 4 that is the artist's own."""
    ours = (tree for tree in _trees_in_use(scene) if any(MARK in node for node in tree.nodes))
    return next(ours, part_of(scene, PART))


def tree_to_change(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    """`find_tree`, after taking a copy of it if another scene composites with it too."""
    tree = find_tree(scene)
    others = (other for other in bpy.data.scenes if other != scene)
    if tree is None or not any(tree in _trees_in_use(other) for other in others):
        return tree
    copy = tree.copy()
    if part_of(scene, PART) == tree:
        Owned(scene).record["parts"][PART] = copy
    if HAS_EFFECTS:
        for effect in scene.compositor_effects:
            if effect.node_group == tree:
                effect.node_group = copy
    elif scene.compositing_node_group == tree:
        scene.compositing_node_group = copy
    for node in copy.nodes:
        if node.type == "R_LAYERS" and ROLE in node:
            node.scene = scene
    return copy


def _new_tree(name: str) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(name, "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    return tree


def attach_tree(owned: Owned) -> bpy.types.NodeTree:
    """The rig's tree, made if need be, and used by the scene."""
    scene = owned.scene
    if HAS_ONE_TREE:
        owned.borrow("use_nodes", True)
        return scene.node_tree
    tree = tree_to_change(scene) or owned.part(PART, _new_tree)
    if tree not in _trees_in_use(scene):
        if HAS_EFFECTS:
            scene.compositor_effects.new(EFFECT_NAME).node_group = tree
        else:
            owned.borrow(POINTER, tree)
    return tree


def detach_tree(owned: Owned, tree: bpy.types.NodeTree) -> None:
    """Remove the rig's effect. Where there are no effects, the borrowed pointer is given back."""
    if not HAS_EFFECTS:
        return
    borrowed = owned.record["borrowed"]  # by a rig that was made without an effect of its own
    replaced = borrowed[POINTER].get("value") if POINTER in borrowed else None
    borrowed.pop(POINTER, None)
    effects = owned.scene.compositor_effects
    for effect in [effect for effect in effects if effect.node_group == tree]:
        if replaced:
            effect.node_group = replaced
        else:
            effects.remove(effect)
