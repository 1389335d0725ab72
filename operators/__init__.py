"""The buttons: each polls, calls the application and reports."""

from .extrapolate import BakeBlend, ExportFiles, ExtrapolateEnvironment
from .rig import AddProbes, DropObject, RemoveRig, ResetKeyLight

CLASSES = (
    ExtrapolateEnvironment,
    BakeBlend,
    ExportFiles,
    AddProbes,
    DropObject,
    ResetKeyLight,
    RemoveRig,
)
