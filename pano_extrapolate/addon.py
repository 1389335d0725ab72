"""Registration with Blender. Nothing heavy is imported until a button is pressed."""

from typing import Any

import bpy

from . import cli, operators, panels
from .client import worker
from .settings import Preferences, Settings

CLASSES = (Preferences, Settings, *operators.CLASSES, *panels.CLASSES)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(CLASSES)
_commands: list[Any] = []


def register() -> None:
    _register_classes()
    bpy.types.Scene.pano_extrapolate = bpy.props.PointerProperty(type=Settings)
    _commands.append(bpy.utils.register_cli_command("pano_extrapolate", cli.main))


def unregister() -> None:
    worker.stop()
    bpy.utils.unregister_cli_command(_commands.pop())
    del bpy.types.Scene.pano_extrapolate
    _unregister_classes()
