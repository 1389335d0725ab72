"""Corrections to the light. The sun's own values are edited on its lamp."""

from typing import Any

from bpy.props import BoolProperty

from ..preferences import absolute
from .topic import Topic, follow, mask_file, pixels

CORRECTIONS = ("use_sun_marks", "sun_marks", "sunlit")


class LightSettings(Topic):
    use_sun_marks: BoolProperty(
        name="Marked Shadow",
        description="Take the sun's direction from the three points of Sun from Shadow",
        update=follow,
    )
    sun_marks: pixels(3)
    sunlit: mask_file("Sunlit", "Your own mask of the photo: white where the sun reaches")
    fast_outdoor: BoolProperty(
        name="Fast Outdoor Light",
        description="Light objects from the world alone. Quicker, but wrong indoors",
        update=follow,
    )

    def light_options(self) -> dict[str, Any]:
        return {
            "sun_marks": tuple(self.sun_marks) if self.use_sun_marks else None,
            "sunlit": absolute(self.sunlit),
        }
