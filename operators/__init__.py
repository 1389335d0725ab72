"""The buttons: each polls, calls the application and reports."""

from .extrapolate import ExportFiles, ExtrapolateEnvironment
from .rig import AddProbes, DropObject, RemoveRig

CLASSES = (ExtrapolateEnvironment, ExportFiles, AddProbes, DropObject, RemoveRig)
