"""Stand-ins for what a Blender without a window lacks: a layout, a viewport and events.

The classes under test are the add-on's own, and all the data is Blender's.
"""

from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
from mathutils import Vector

ICONS = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()


class Layout:
    """Checks each call against Blender's own definitions, and notes what was drawn."""

    def __init__(self):
        self.labels, self.fields, self.buttons = [], [], []

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **choices):
            assert set(choices) <= set(parameters.keys()) and choices.get("icon", "NONE") in ICONS
            if name in ("label", "progress"):
                self.labels.append(choices["text"])
            elif name == "prop":
                owner, field = arguments
                assert field in owner.bl_rna.properties
                self.fields.append(field)
            elif name == "operator":
                group, operator = arguments[0].split(".")
                assert getattr(getattr(bpy.ops, group), operator).get_rna_type()
                self.buttons.append(SimpleNamespace(name=operator))
                return self.buttons[-1]
            return self

        return call


def unregistered(kind, **attributes):
    """An instance with a panel's or an operator's methods, which only Blender could make."""
    bases = tuple(base for base in kind.__bases__ if not issubclass(base, bpy.types.bpy_struct))
    own = {name: value for name, value in vars(kind).items() if not name.startswith(("__", "bl_"))}
    instance = type(kind.__name__, bases, own)()
    instance.reports = []
    instance.report = lambda _kinds, message: instance.reports.append(message)
    vars(instance).update(attributes)
    return instance


class Window:
    """A context whose viewport shows the scene's camera, with the frame at half its width."""

    def __init__(self):
        self.region = SimpleNamespace(type="WINDOW", x=40, y=30, width=1200, height=800)
        self.region.data = SimpleNamespace(view_perspective="PERSP", is_perspective=True)
        self.area = MagicMock(type="VIEW_3D", regions=[self.region])
        self.window, self.window_manager, self.screen = MagicMock(), MagicMock(), MagicMock()
        self.space_data = None

    def __getattr__(self, name):
        return getattr(bpy.context, name)

    def look_through_camera(self):
        camera, view = self.scene.camera, self.region.data
        graph = bpy.context.evaluated_depsgraph_get()
        view.window_matrix = camera.calc_matrix_camera(graph, x=1200, y=800)
        view.window_matrix[0] /= 2
        view.window_matrix[1] /= 2
        view.view_matrix = camera.matrix_world.inverted()
        view.perspective_matrix = view.window_matrix @ view.view_matrix

    def event(self, kind, pixel=(0, 0), value="PRESS"):
        """With the pointer over a pixel of the photo, whose shape must be 3:2."""
        x, y = Vector(pixel) * 600 / self.scene.render.resolution_x
        return SimpleNamespace(type=kind, value=value, mouse_x=340 + x, mouse_y=630 - y)

    @property
    def header(self):
        return self.area.header_text_set.call_args.args[0]
