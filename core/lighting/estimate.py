"""The light that a plate implies, with the artist's corrections."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry import sphere
from ..geometry.camera import Camera
from ..imaging.colour import LUMINANCE, smoothstep
from ..options import Options
from ..plate import Plate
from .direction import likeliest_direction, nearest_open, open_directions, sun_in_frame
from .key import SUN_RADIUS_DEG, KeyLight
from .marks import sun_from_marks
from .reading import Kind, LightReading, Lobe
from .sunlit import agreed, reach_at_camera, shadow_contrast

LEAST_SUN_CHANCE = 0.42  # under it, the source is only a glow in the clouds
BELIEVED_SUN_CHANCES = (0.3, 1.0)  # between which the sun grows to the strength that was read
LARGEST_SUN_RADIUS_DEG = 4
LOWEST_SUN = 0.1  # the sine under which level ground says little of the sun's strength
LEAST_GIVEN_SUN = 1.5  # times the fill: a sun that the artist places must cast a shadow
MEASURED_WEIGHT = 0.85  # of the shadows' own contrast, against the network's
FILL_TO_ALL_LIGHT = 3.3  # a dome's light from all round, over its irradiance on the ground
LARGEST_SHARE = 0.9
LEAST_LAMP_WEIGHT = 0.28  # fainter lobes are doubt, and as lamps they would only flatten the light
# A lobe is wide partly from doubt, so its lamp is made smaller, which keeps its shadow clear.
LAMP_TO_LOBE_SIZE = 0.5
LAMP_RADII_DEG = (5, 11)  # mirrors show a lamp, and no panel or window looks any larger


@dataclass(frozen=True)
class LightEstimate:
    """Irradiances are RGB, in the plate's own linear units."""

    kind: Kind
    sources: tuple[KeyLight, ...]  # a sun, or lamps; strongest first, and never none
    fill: Array  # on level ground, from all but the sources
    sunlit: Array  # a small copy of the mask; all 0 unless there is a sun
    white: float = 1  # the radiance that the plate shows as white
    veiled: float = 0  # the share of all light that doubt has taken from the sun
    reach: float = 1  # the share of the sun that reaches the camera, past any shade

    @property
    def direction(self) -> Array:
        return self.sources[0].direction

    @property
    def share(self) -> float:
        """Of all light, that comes from the first source."""
        rest = FILL_TO_ALL_LIGHT * float(self.fill @ LUMINANCE)
        return min(self.sources[0].power / (self.sources[0].power + rest), LARGEST_SHARE)

    @property
    def glow(self) -> float:
        """Of all light, that comes softly from round the first source."""
        return self.share if self.kind == Kind.OVERCAST else self.veiled


def given_sun(options: Options, camera: Camera) -> Array | None:
    if options.sun:
        return sphere.to_direction(*np.radians(options.sun)).astype(np.float32)
    return sun_from_marks(camera, options.sun_marks) if options.sun_marks else None


def _lamps(plate: Plate, camera: Camera, reading: LightReading) -> tuple[KeyLight, ...]:
    def lamp(lobe: Lobe, share: float) -> KeyLight:
        size = LAMP_TO_LOBE_SIZE * math.degrees(lobe.concentration**-0.5)
        radius = float(np.clip(size, *LAMP_RADII_DEG))
        direction = likeliest_direction([lobe])
        direction = nearest_open(direction, open_directions(plate, camera, radius))
        return KeyLight(direction, radius, share * reading.sources)

    lobes = [lobe for lobe in reading.lobes if lobe.weight > LEAST_LAMP_WEIGHT]
    return tuple(lamp(lobe, lobe.weight / sum(each.weight for each in lobes)) for lobe in lobes)


def _find_sun(plate: Plate, camera: Camera, reading: LightReading, radius_deg: float) -> Array:
    expected = likeliest_direction(reading.lobes, plate.exif_sun)
    seen = sun_in_frame(plate, camera, expected)
    if seen is not None:
        return seen
    return nearest_open(expected, open_directions(plate, camera, radius_deg))


def _matched_to_shadows(
    estimate: LightEstimate, plate: Plate, level: Array, rise_read: float, belief: float
) -> LightEstimate:
    """Share the ground's light between sun and fill as the plate's own shadows do.

    `rise_read` is the sine of the sun's elevation as the network took it to be. With little
    `belief` in a sun it is weak, unless the shadows bear it out: a false one is the worse mistake.
    """
    (sun,) = estimate.sources
    direct = sun.irradiance * rise_read
    contrast = shadow_contrast(plate, estimate.sunlit, level)
    weight = MEASURED_WEIGHT * contrast.trust
    ratio_read = 1 + belief * direct / (estimate.fill + (1 - belief) * direct)
    ratio = ratio_read ** (1 - weight) * contrast.ratio**weight
    fill = (estimate.fill + direct) / ratio
    irradiance = fill * (ratio - 1) / max(float(sun.direction[2]), LOWEST_SUN)
    matched = replace(estimate, sources=(replace(sun, irradiance=irradiance),), fill=fill)
    return replace(matched, veiled=(1 - belief) * max(estimate.share - matched.share, 0))


def estimate_light(
    plate: Plate,
    camera: Camera,
    reading: LightReading,
    level: Array,
    direction: Array | None = None,
    sunlit: Array | None = None,
) -> LightEstimate:
    """`level` maps the level surfaces. A `direction` or an 8-bit mask is the artist's."""
    white = plate.white
    is_corrected = direction is not None or (sunlit is not None and sunlit.any())
    if reading.chances[Kind.LAMPS] > 0.5 and not is_corrected:
        lamps = _lamps(plate, camera, reading)
        return LightEstimate(Kind.LAMPS, lamps, reading.fill, 0 * reading.sunlit, white)

    sun_chance = reading.chances[Kind.SUN] / (1 - reading.chances[Kind.LAMPS] + 1e-6)
    radius = min(max(reading.sun_radius_deg, SUN_RADIUS_DEG), LARGEST_SUN_RADIUS_DEG)
    found = _find_sun(plate, camera, reading, radius)
    sun = KeyLight(found if direction is None else direction, radius, reading.sources)
    if sun_chance < LEAST_SUN_CHANCE and not is_corrected:
        return LightEstimate(Kind.OVERCAST, (sun,), reading.fill, 0 * reading.sunlit, white)

    level = cv2.resize(level, reading.sunlit.shape[::-1])
    if sunlit is None:
        sunlit = agreed(plate, reading.sunlit, level)
    else:
        sunlit = cv2.resize(sunlit, reading.sunlit.shape[::-1], interpolation=cv2.INTER_AREA) / 255
    if reading.chances.argmax() != Kind.SUN and is_corrected:  # it read no shadows to go by
        sun = replace(sun, irradiance=np.maximum(sun.irradiance, LEAST_GIVEN_SUN * reading.fill))
    reach = reach_at_camera(sunlit, level)
    estimate = LightEstimate(Kind.SUN, (sun,), reading.fill, sunlit, white, reach=reach)
    belief = 1 if is_corrected else float(smoothstep(*BELIEVED_SUN_CHANCES, sun_chance))
    return _matched_to_shadows(estimate, plate, level, max(float(found[2]), LOWEST_SUN), belief)
