"""Rendering on the GPU, where there is one."""

import bpy

BACKENDS = ("CUDA", "HIP", "METAL", "ONEAPI")  # OptiX would first compile for minutes


def _preferences() -> bpy.types.AddonPreferences:
    return bpy.context.preferences.addons["cycles"].preferences


def has_gpu() -> bool:
    """Whether Blender's preferences let Cycles use one."""
    return bool(_preferences().has_active_device())


def find_gpu() -> bool:
    """`has_gpu`, after looking for one if Blender is a Python module, which has no preferences."""
    preferences = _preferences()
    if bpy.app.module and preferences.compute_device_type == "NONE":
        built_in = {entry[0] for entry in preferences.get_device_types(bpy.context)}
        for backend in (each for each in BACKENDS if each in built_in):
            if any(each.type == backend for each in preferences.get_devices_for_type(backend)):
                preferences.compute_device_type = backend
                break
    return has_gpu()
