"""The sidebar, and the lines over the photo. It only draws."""

from .sidebar import CameraPanel, CompositePanel, LightPanel, MainPanel, SurroundingsPanel

CLASSES = (MainPanel, SurroundingsPanel, CameraPanel, LightPanel, CompositePanel)
