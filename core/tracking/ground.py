"""The ground among a travelling camera's points. An object that stands off it would slide.

A plane is the vector m for which m . x = 1: it points from the first camera straight at the plane,
and its length is one over their distance. A point's nearness is then linear in m.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Mask
from .bundle import unit
from .reconstruction import Reconstruction

DOWN = np.array([0.0, 0.0, -1.0])
# A point's say, against 1 for one on the ground in the middle of the first frame.
EDGE_GROUND = 0.3
UNSEEN_GROUND = 0.1  # below the horizon, outside that frame
TRIALS = 400
FARTHEST_HEIGHT = 6  # times the depth network's, either way
SLACK = 0.4  # pixels
ROUGHNESS = 0.012  # camera heights: no real ground is quite flat
OFF_PLANE = 2  # tolerances
STANDING_SAY = 0.25  # of a point above the plane: on a bare floor, most corners are things' edges
UNDER_PENALTY = 0.3
REFINEMENTS = 8
INDEPENDENT_POINTS = 20  # neighbours err alike, so that all together say no more than this many
HEIGHT_SPREAD = 0.5  # of the depth network's
TINY = 1e-12


def tilt_deg(planes: Array) -> Array:
    """From level."""
    return np.degrees(np.arccos((unit(planes) @ DOWN).clip(-1, 1)))


def leverage(reconstruction: Reconstruction) -> Array:
    """For each point, the most pixels that it would slide by for a unit error in its nearness."""
    points = reconstruction.points
    cameras = reconstruction.cameras
    result = np.zeros(len(points))
    for seen in reconstruction.all_sightings():
        positions = cameras.positions[seen.cameras]
        rays = points.seen_from(seen.points, positions)
        sideways = np.cross(rays, points.anchors[seen.points] - positions)
        np.maximum.at(result, seen.points, np.linalg.norm(sideways, axis=1) / (rays**2).sum(1))
    return result * np.exp(cameras.log_focals[0])


@dataclass(frozen=True)
class GroundPoints:
    """Those that may lie on it."""

    rays: Array  # (N, 3) from the first camera, each `nearness` times the point's position
    nearness: Array
    leverage: Array
    chances: Array  # that each is on the ground, by the picture

    @classmethod
    def of(cls, found: Reconstruction, chances: Array, turn: Array) -> "GroundPoints":
        """The still points that have any chance, turned into the axes that planes are given in."""
        chosen = np.flatnonzero(found.still_points() & (chances > 0))
        rays = found.points.seen_from(chosen, np.zeros(3)) @ turn
        return cls(rays, found.points.nearness[chosen], leverage(found)[chosen], chances[chosen])

    def slides(self, planes: Array) -> Array:
        """In pixels, if each point were put on each plane (..., 3)."""
        return self.leverage * (self.nearness - planes @ self.rays.T)

    @property
    def tolerances(self) -> Array:
        return SLACK + ROUGHNESS * self.leverage * np.abs(self.nearness)

    def agreement(self, planes: Array) -> Array:
        return self.chances / (1 + np.square(self.slides(planes) / self.tolerances)) ** 2

    @property
    def are_seen(self) -> Mask:
        """As ground, in the first frame."""
        return self.chances > UNSEEN_GROUND

    def are_on(self, plane: Array) -> Mask:
        return np.abs(self.slides(plane)) < OFF_PLANE * self.tolerances

    def share_on(self, plane: Array) -> float:
        """Of the ground that is seen."""
        is_above = self.slides(plane) > OFF_PLANE * self.tolerances
        weights = self.chances * self.are_seen * np.where(is_above, STANDING_SAY, 1)
        return float(weights @ self.are_on(plane) / max(weights.sum(), TINY))

    def _merit(self, planes: Array) -> Array:
        """Things stand on the ground, but little lies under it."""
        is_under = self.slides(planes) < -OFF_PLANE * self.tolerances
        return self.agreement(planes).sum(1) - UNDER_PENALTY * (is_under @ self.chances)

    def _candidates(self, steepest_deg: float) -> Array:
        """Through three points, or level through one."""
        odds = self.chances * (1 + self.leverage * np.abs(self.nearness))
        triples = np.random.default_rng(0).choice(len(odds), (TRIALS, 3), p=odds / odds.sum())
        through = (np.linalg.pinv(self.rays[triples]) @ self.nearness[triples, None])[..., 0]
        singles = triples[:, 0]
        drops = np.maximum(self.rays[singles] @ DOWN, 1e-3)
        planes = np.vstack([through, DOWN * (self.nearness[singles] / drops)[:, None]]) + TINY
        is_level = tilt_deg(planes) < steepest_deg
        is_near = np.abs(np.log(np.linalg.norm(planes, axis=1))) < np.log(FARTHEST_HEIGHT)
        return np.vstack([DOWN, planes[is_level & is_near]])

    def fit(self, tilt_spreads_deg: Array, steepest_deg: float) -> Array:
        """The plane that most of them lie on. What they leave open stays as the picture shows it.

        The spreads are by how much the picture's level may be off, along x and y.
        """
        if not len(self.rays):
            return DOWN
        candidates = self._candidates(steepest_deg)
        plane = candidates[self._merit(candidates).argmax()]
        prior = np.diag(np.append(np.radians(tilt_spreads_deg), HEIGHT_SPREAD) ** -2.0)
        rows = self.rays * (self.leverage / self.tolerances)[:, None]
        targets = self.nearness * self.leverage / self.tolerances
        for _ in range(REFINEMENTS):
            weights = self.agreement(plane)
            weights *= min(1, INDEPENDENT_POINTS / weights.sum()) / SLACK**2
            weighted = rows.T * weights
            plane = np.linalg.solve(weighted @ rows + prior, weighted @ targets + prior @ DOWN)
        return plane
