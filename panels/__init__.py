"""The Pano tab of the 3D Viewport's sidebar, and the lines over the photo. It only draws.

What most shots need is open, and the rest is folded.
"""

from .camera import CameraPanel
from .clip import ClipPanel
from .library import EvidencePanel, LibraryPanel
from .light import LightPanel
from .main import MainPanel
from .objects import CompositePanel
from .surroundings import MoreSurroundingsPanel, SurroundingsPanel

CLASSES = (
    MainPanel,
    SurroundingsPanel,
    LibraryPanel,
    MoreSurroundingsPanel,
    EvidencePanel,
    CameraPanel,
    ClipPanel,
    LightPanel,
    CompositePanel,
)
