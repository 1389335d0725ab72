"""The sidebar, and the lines over the photo. It only draws."""

from .sidebar import (
    CameraPanel,
    CompositePanel,
    LightPanel,
    MainPanel,
    MoreSurroundingsPanel,
    SurroundingsPanel,
)

CLASSES = (
    MainPanel,
    SurroundingsPanel,
    MoreSurroundingsPanel,
    CameraPanel,
    LightPanel,
    CompositePanel,
)
