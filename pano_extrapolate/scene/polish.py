"""The clear coat of polished floors and tables, in which the shadow catcher finds reflections.

It is an object of its own, so that the rig's lamps can leave it out. The photo may show no
highlight just where one of theirs would be, and an object that hid it would leave a black spot.
"""

import bpy

from .nodes import cleared
from .owned import Owned

COAT = "Coat"
RECEIVERS = "Lamp Receivers"
COAT_ROLES = (COAT, f"{COAT} Data", f"{COAT} Finish", RECEIVERS)
# Each from the faintest gloss to a gloss of 1.
ROUGHNESSES = (0.25, 0.03)
IORS = (1.5, 4.5)


def build_coat_finish(owned: Owned, gloss: float) -> bpy.types.Material:
    material = owned.part(f"{COAT} Finish", bpy.data.materials.new)
    nodes = cleared(material)
    unseen = nodes("ShaderNodeBsdfPrincipled", {"Alpha": 0})  # for EEVEE
    portable = nodes.add("ShaderNodeOutputMaterial", {0: unseen})
    roughness = ROUGHNESSES[0] + gloss * (ROUGHNESSES[1] - ROUGHNESSES[0])
    ior = IORS[0] + gloss**4 * (IORS[1] - IORS[0])
    share = nodes.math("MULTIPLY", nodes("ShaderNodeFresnel", {"IOR": ior}), gloss)
    clear = nodes("ShaderNodeBsdfTransparent")
    mirror = nodes("ShaderNodeBsdfAnisotropic", {"Color": (1, 1, 1, 1), "Roughness": roughness})
    surface = nodes("ShaderNodeMixShader", {0: share, 1: clear, 2: mirror})
    nodes.add("ShaderNodeOutputMaterial", {0: surface}, target="CYCLES")
    portable.is_active_output = True
    nodes.arrange()
    return material


def keep_off_coat(owned: Owned, lamp: bpy.types.Object) -> None:
    """Light linking that the artist has given the lamp stays."""
    if not (coat := owned.get(COAT)):
        return
    receivers = owned.part(RECEIVERS, bpy.data.collections.new)
    if coat.name not in receivers.objects:
        receivers.objects.link(coat)
        receivers.collection_objects[-1].light_linking.link_state = "EXCLUDE"
    lamp.light_linking.receiver_collection = lamp.light_linking.receiver_collection or receivers
