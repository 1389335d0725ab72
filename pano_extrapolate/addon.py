"""Registration with Blender. The engine's stages are not imported until a button is pressed."""

import subprocess
from collections.abc import Sequence
from typing import Any

import bpy

from . import operators, panels
from .cli import main as cli
from .interface import live, settings
from .interface.preferences import Preferences, absolute, preference
from .panels import overlay, thumbnails
from .worker.client import worker
from .worker.process import launch_environment

CLASSES = (Preferences, *settings.CLASSES, *operators.CLASSES, *panels.CLASSES)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(CLASSES)
_commands: list[Any] = []


def run_command(arguments: Sequence[str]) -> int:
    """The command line, inside Blender. What needs PyTorch runs in the preferences' Python."""
    python = absolute(preference("python"))
    if not (python and arguments and arguments[0] in cli.NEED_TORCH):
        return cli.main(arguments)
    command = [python, "-P", "-m", "pano_extrapolate", *arguments]
    return subprocess.call(command, env=launch_environment(python, bpy.app.online_access))


def register() -> None:
    _register_classes()
    bpy.types.Scene.pano_extrapolate = bpy.props.PointerProperty(type=settings.Settings)
    _commands.append(bpy.utils.register_cli_command("pano_extrapolate", run_command))
    live.register()
    overlay.register()
    thumbnails.register()


def unregister() -> None:
    thumbnails.unregister()
    overlay.unregister()
    live.unregister()
    worker.stop()
    bpy.utils.unregister_cli_command(_commands.pop())
    del bpy.types.Scene.pano_extrapolate
    _unregister_classes()
