"""The sidebar. It only draws."""

from .sidebar import CameraPanel, LightPanel, MainPanel, SurroundingsPanel

CLASSES = (MainPanel, SurroundingsPanel, CameraPanel, LightPanel)
