"""The buttons: each polls, calls the application and reports."""

from .camera_tools import DragHorizon, DrawLines
from .click_tools import DropObject, SetFocus, SetScale, SunFromShadow
from .downloads import DeclineHDRIs, DownloadDepthModel, DownloadHDRIs, FindHDRIs
from .extrapolate import BakeBlend, ExportFiles, ExtrapolateEnvironment, RebuildPart
from .painting import ClearMask, PaintMask
from .rig import AddProbes, RemoveRig, ResetKeyLight
from .surroundings import AddPhoto, PickPlace, RemovePhoto

CLASSES = (
    ExtrapolateEnvironment,
    RebuildPart,
    BakeBlend,
    ExportFiles,
    AddProbes,
    DropObject,
    SunFromShadow,
    DragHorizon,
    DrawLines,
    SetScale,
    SetFocus,
    PaintMask,
    ClearMask,
    PickPlace,
    FindHDRIs,
    DownloadHDRIs,
    DeclineHDRIs,
    DownloadDepthModel,
    AddPhoto,
    RemovePhoto,
    ResetKeyLight,
    RemoveRig,
)
