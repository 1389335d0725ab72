"""Finding small pieces of one frame again in a later one.

Flow from frame to frame drifts. So each corner is also matched with the patch that it had when it
was found, under an affine warp (Shi and Tomasi, by Baker and Matthews' inverse composition).
Positions here are OpenCV's, in which a pixel's centre is a whole number.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..plate.clip import Grey

RADIUS = 7  # pixels
SMOOTHING = 0.7  # pixels, against grain and the codec's blocks
FLOW: dict[str, Any] = {
    "winSize": (2 * RADIUS + 1,) * 2,
    "maxLevel": 4,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.05),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}
FARTHEST_FROM_FLOW = 2.0  # pixels
ITERATIONS = 3
WARP_DAMPING = 1.0  # against the patch's own stiffness, so that a bare corner keeps its shape
MOST_STRAIN = 0.3  # of a warp, past which the patch is taken anew

_STEPS = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32)
_OFFSETS = np.stack(np.meshgrid(_STEPS, _STEPS)).reshape(2, -1)  # x and y of each sample
_WEIGHTS = np.exp(-np.square(_OFFSETS).sum(0) / RADIUS**2)
_WEIGHTS /= _WEIGHTS.sum()


class View(NamedTuple):
    """One frame, as the flow takes it and as the patches do."""

    grey: Grey
    smooth: Array

    @classmethod
    def of(cls, grey: Grey) -> "View":
        return cls(grey, cv2.GaussianBlur(grey.astype(np.float32), (0, 0), SMOOTHING))


def _sample(picture: Array, centres: Array, warps: Array) -> Array:
    """(N, samples)."""
    x, y = np.moveaxis(warps @ _OFFSETS + centres[..., None], 1, 0)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _standardised(samples: Array) -> tuple[Array, Array]:
    """With no brightness or contrast of their own; and the contrast that they had."""
    centred = samples - (samples @ _WEIGHTS)[:, None]
    contrast = np.sqrt(np.square(centred) @ _WEIGHTS + 1e-6)[:, None]
    return centred / contrast, contrast


@dataclass(frozen=True)
class Patches:
    centres: Array  # (N, 2) in the latest frame
    warps: Array  # (N, 2, 2): from a patch's own offsets to that frame's
    looks: Array  # (N, samples), standardised
    solvers: Array  # (N, 6, samples): from a difference in looks to a step in centre and warp

    @classmethod
    def cut(cls, view: View, centres: Array) -> "Patches":
        """Round at least one centre."""
        picture = view.smooth
        warps = np.tile(np.eye(2, dtype=np.float32), (len(centres), 1, 1))
        looks, contrast = _standardised(_sample(picture, centres, warps))
        slopes = [
            (_sample(picture, centres + step, warps) - _sample(picture, centres - step, warps))
            / contrast
            for step in np.eye(2, dtype=np.float32) / 2
        ]
        by_warp = [slope * offset for slope in slopes for offset in _OFFSETS]
        jacobian = np.stack([*slopes, *by_warp], 1)
        jacobian -= (jacobian @ _WEIGHTS)[..., None]
        weighted = jacobian * _WEIGHTS
        hessian = weighted @ jacobian.swapaxes(1, 2)
        stiffness = np.trace(hessian[:, 2:, 2:], axis1=1, axis2=2) / 4
        damping = WARP_DAMPING * stiffness[:, None, None] * np.diag([0, 0, 1, 1, 1, 1])
        inverse = np.linalg.inv(hessian + damping + 1e-6 * np.eye(6)).astype(np.float32)
        return cls(centres, warps, looks, inverse @ weighted)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Array) -> "Patches":
        return Patches(*(getattr(self, each.name)[chosen] for each in fields(self)))

    def __add__(self, other: "Patches") -> "Patches":
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return Patches(*map(np.concatenate, pairs))

    def followed(
        self, before: View, after: View, guesses: Array, least_correlation: float
    ) -> tuple["Patches", Mask]:
        """Moved from one view to another, near the guesses; and whether each is found there."""
        starts = guesses.copy()  # OpenCV writes over them
        flowed = cv2.calcOpticalFlowPyrLK(before.grey, after.grey, self.centres, starts, **FLOW)[0]
        patches, correlations = self._aligned(after.smooth, flowed)
        agrees = np.linalg.norm(patches.centres - flowed, axis=1) < FARTHEST_FROM_FLOW
        return patches, agrees & (correlations > least_correlation)

    def _aligned(self, picture: Array, guesses: Array) -> tuple["Patches", Array]:
        """Moved to where they fit best near the guesses; and each one's correlation there."""
        centres = guesses
        warps = self.warps
        for _ in range(ITERATIONS):
            seen, _ = _standardised(_sample(picture, centres, warps))
            steps = self.solvers @ (seen - self.looks)[..., None]
            warps = warps - warps @ steps[:, 2:].reshape(-1, 2, 2)
            centres = centres - (warps @ steps[:, :2])[..., 0]
        seen, _ = _standardised(_sample(picture, centres, warps))
        return Patches(centres, warps, self.looks, self.solvers), (seen * self.looks) @ _WEIGHTS

    def are_strained(self) -> Mask:
        """A turn alone is no strain."""
        stretch = self.warps.swapaxes(1, 2) @ self.warps - np.eye(2)
        return np.abs(stretch).max((1, 2)) > 2 * MOST_STRAIN

    def renewed(self, view: View) -> "Patches":
        """With the strained ones cut anew."""
        strained = self.are_strained()
        if not strained.any():
            return self
        both = self + Patches.cut(view, self.centres[strained])
        order = np.arange(len(self))
        order[strained] = np.arange(len(self), len(both))
        return both[order]
