"""The kinds of model file that can be stood in a photo. It does not import bpy."""

IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".fbx": "import_scene.fbx",
    ".obj": "wm.obj_import",
    ".ply": "wm.ply_import",
    ".stl": "wm.stl_import",
}
MODEL_SUFFIXES = (".blend", *IMPORTERS)
