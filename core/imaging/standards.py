"""The encodings that files name by a number or a word."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import PanoError
from .colour import REC_709, srgb_curve
from .encoding import Curve, Encoding, linear_curve

D65 = (0.3127, 0.3290)
ACES_WHITE = (0.32168, 0.33767)
P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
DISPLAY_P3 = (*P3, *D65)
REC_2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *D65)
SMPTE_C = (0.630, 0.340, 0.310, 0.595, 0.155, 0.070, *D65)

DIFFUSE_WHITE_NITS = 203  # in HDR, by ITU-R BT.2408
HLG_DIFFUSE_WHITE = 0.75  # the signal there, likewise


def gamma_curve(exponent: float) -> Curve:
    return lambda signal: signal**exponent


def pq_curve(signal: Array) -> Array:
    """SMPTE ST 2084, with the standard's names for its constants."""
    m1, m2 = 2610 / 16384, 2523 / 32
    c1, c2, c3 = 107 / 128, 2413 / 128, 2392 / 128
    root = signal ** (1 / m2)
    nits = 10_000 * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
    return nits / DIFFUSE_WHITE_NITS


def _hlg_scene_light(signal: Array) -> Array:
    """ITU-R BT.2100, with the standard's names for its constants."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def hlg_curve(signal: Array) -> Array:
    return _hlg_scene_light(signal) / _hlg_scene_light(np.array(HLG_DIFFUSE_WHITE))


def kodak_log_curve(signal: Array) -> Array:
    """Printing density, between Kodak's 10-bit reference black and white."""
    black_code, white_code = 95, 685
    decades_per_code = 0.002 / 0.6  # density per code, over the negative's gamma
    black = 10 ** ((black_code - white_code) * decades_per_code)
    return (10 ** ((1023 * signal - white_code) * decades_per_code) - black) / (1 - black)


def cineon_curve(signal: Array) -> Array:
    """As Blender reads and writes it: the log of an sRGB picture, not of light."""
    return srgb_curve(kodak_log_curve(signal))


# The code points of ITU-T H.273 (CICP), which PNG, HEIF, AVIF and ICC profiles share. 2 means
# unspecified. Viewers show stills with a video camera's curve (1, 6, 14, 15) as sRGB.
CICP_PRIMARIES = {
    1: REC_709,
    2: REC_709,
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, *D65),
    6: SMPTE_C,
    7: SMPTE_C,
    9: REC_2020,
    11: (*P3, 0.314, 0.351),
    12: DISPLAY_P3,
}
CICP_CURVES: dict[int, Curve] = {
    **dict.fromkeys((1, 2, 6, 7, 13, 14, 15), srgb_curve),
    4: gamma_curve(2.2),
    5: gamma_curve(2.8),
    8: linear_curve,
    16: pq_curve,
    17: gamma_curve(2.6),
    18: hlg_curve,
}

# A Color Interop Forum ID is `curve_primaries_state`, such as `lin_ap1_scene`.
INTEROP_PRIMARIES = {
    "rec709": REC_709,
    "p3d65": DISPLAY_P3,
    "rec2020": REC_2020,
    "adobergb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *D65),
    "ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, *ACES_WHITE),
    "ap1": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, *ACES_WHITE),
    "ciexyzd65": (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, *D65),
    "egamut": (0.8, 0.3177, 0.18, 0.9, 0.065, -0.0805, *D65),
}
INTEROP_CURVES: dict[str, Curve] = {
    "lin": linear_curve,
    "srgb": srgb_curve,
    "g18": gamma_curve(1.8),
    "g22": gamma_curve(2.2),
    "g24": gamma_curve(2.4),
    "pq": pq_curve,
    "hlg": hlg_curve,
}
INTEROP_UNDECLARED = ("", "data", "unknown")


def from_cicp(primaries: int, transfer: int, full_range: bool = True) -> Encoding:
    if primaries not in CICP_PRIMARIES or transfer not in CICP_CURVES:
        raise _unknown(f"CICP primaries {primaries}, transfer {transfer}")
    curve = CICP_CURVES[transfer] if full_range else _from_video_range(CICP_CURVES[transfer])
    is_plain = curve is srgb_curve and CICP_PRIMARIES[primaries] == REC_709
    chunks = {} if is_plain else {b"cICP": bytes([primaries, transfer, 0, full_range])}
    return Encoding.of(curve, CICP_PRIMARIES[primaries], chunks)


def _from_video_range(curve: Curve) -> Curve:
    black, white = 16 / 255, 235 / 255
    return lambda signal: curve(np.clip((signal - black) / (white - black), 0, 1))


def from_interop_id(name: str) -> Encoding:
    curve, primaries, *_ = (*name.rpartition(":")[2].split("_"), "")
    if curve not in INTEROP_CURVES or primaries not in INTEROP_PRIMARIES:
        raise _unknown(name)
    encoding = Encoding.of(INTEROP_CURVES[curve], INTEROP_PRIMARIES[primaries])
    linear_name = name if curve == "lin" else f"lin_{primaries}_scene"
    return replace(encoding, exr_header={**encoding.exr_header, "colorInteropID": linear_name})


def _unknown(space: str) -> PanoError:
    return PanoError(f"its colour space ({space}) is not known: save it as sRGB or linear Rec. 709")
