"""Choosing the places that best fit a plate, and how to turn each.

All are ranked by kind (indoors or out, night or day, sun or cloud) and by their features. The best
are then tried at every turn, mirrored and not, against the plate itself and its light.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array
from ..gan.unfold import encode
from ..geometry import sphere
from ..imaging.colour import smoothstep, to_linear
from .index import Library
from .store import open_store

HEIGHT = 32  # at which turns are tried
SHORTLIST = 10
BEST_FEW = 6
INDOOR_LABELS = (
    *("church", "classroom", "corridor", "entrance hall"),
    *("living room", "photo studio", "workshop"),
)
SUNNY_SHARES = (0.08, 0.3)  # of all light, in its strongest source: from overcast to sunny
UNKNOWN_WEATHER = 0.5  # of a picture that is clipped
# What each fault costs, beside a likeness that runs from 0 to about 1.5.
OTHER_SETTING = 1.0
OTHER_HOUR = 0.7
OTHER_WEATHER = 0.25
NO_GROUND = 0.5
UNLIKE_PLATE = 0.3  # for each squared log unit
UNLIKE_LIGHT = 0.2  # likewise
OTHER_SUN = 0.3  # for each unit of 1 - cosine
OTHER_VIEW = 0.3
# A bland place fits any plate at some turn, so the fit says little about which place is best.
FIT_IN_RANK = 0.25
SEED_SWAY = 0.06  # the most that a seed adds to a turn's cost
LIKENESS_UNDER_LABEL = 0.2
LEAST_LABEL_CHANCE = 0.3  # for a place that does not bear the label
WRONG_SETTING = 0.85  # so sure a mismatch rules a place out
AS_GOOD = 0.35  # a seed picks among the places that are this near the best


@dataclass(frozen=True, eq=False)
class Query:
    class_token: Array  # of the plate, or of a reference photo
    label: str | None
    kind: tuple[float, float, float] | None  # chances of indoors, night and sun; None takes any
    seen: Array  # (HEIGHT, 2 * HEIGHT, 3): the plate, encoded
    seen_weights: Array  # (HEIGHT, 2 * HEIGHT)
    light: Array  # likewise encoded: the broad light to expect
    sun: Array  # its direction, times how sure it is


@dataclass(frozen=True)
class Match:
    index: int
    score: float
    turn: float  # of a whole circle, to the right, after any mirroring
    is_mirrored: bool

    def turned(self, panorama: Array) -> Array:
        mirrored = panorama[:, ::-1] if self.is_mirrored else panorama
        return np.roll(mirrored, round(self.turn * panorama.shape[1]), 1)


def indoor_chances(library: Library) -> Array:
    return smoothstep(0.3, 0.6, library.reads_as(*INDOOR_LABELS))


def night_chances(library: Library) -> Array:
    return smoothstep(0.15, 0.5, library.reads_as("night"))


def sunny_chances(library: Library) -> Array:
    is_hdr = np.array([place.copies[0].is_hdr for place in library.places])
    sunny = np.where(is_hdr, smoothstep(*SUNNY_SHARES, library.suns[:, 3]), UNKNOWN_WEATHER)
    return sunny * (1 - indoor_chances(library)) * (1 - night_chances(library))


def _scores(library: Library, query: Query, likeness: Array) -> Array:
    """Of every place; minus infinity for those that will not do."""
    scores = likeness.max(1) + likeness.mean(1)
    if query.label:
        chances = library.reads_as(query.label)
        members = library.labelled(query.label)
        fits = np.isin(np.arange(len(scores)), members) if members else chances > LEAST_LABEL_CHANCE
        return np.where(fits, chances + LIKENESS_UNDER_LABEL * scores, -np.inf)
    scores -= NO_GROUND * library.reads_as("sky")
    if query.kind is None:
        return scores
    indoors, night, sunny = query.kind
    other_setting = np.abs(indoor_chances(library) - indoors)
    scores -= OTHER_SETTING * other_setting + OTHER_HOUR * np.abs(night_chances(library) - night)
    scores -= OTHER_WEATHER * np.abs(sunny_chances(library) - sunny)
    return np.where(other_setting < WRONG_SETTING, scores, -np.inf)


def _misfits(turns: Array, target: Array, weights: Array) -> Array:
    """The weighted variance of each turn's difference from the target, which ignores exposure."""
    (rows,) = np.nonzero(weights.any(1))
    weights = weights[rows] / (weights.sum() + 1e-9)
    difference = turns[:, rows] - target[rows]
    flat, weights = difference.reshape(len(turns), -1), np.repeat(weights.ravel(), 3) / 3
    return np.square(flat) @ weights - np.square(flat @ weights)


def _turn_costs(picture: Array, sun: Array, likeness: Array, query: Query) -> Array:
    """For each number of columns that the picture could be rolled to the right."""
    width = picture.shape[1]
    twice = np.concatenate([picture, picture], 1)
    turns = sliding_window_view(twice, width, 1)[:, :0:-1].transpose(1, 0, 3, 2)
    costs = UNLIKE_PLATE * _misfits(turns, query.seen, query.seen_weights)
    areas = np.broadcast_to(sphere.solid_angles(HEIGHT), picture.shape[:2])[::2, ::2]
    costs += UNLIKE_LIGHT * _misfits(turns[:, ::2, ::2], query.light[::2, ::2], areas)
    angles = np.arange(width) / width * 2 * np.pi
    longitude, latitude = sphere.to_angles(sun)
    suns = sphere.to_direction(longitude + angles, latitude)
    sureness = np.linalg.norm(query.sun)
    costs += OTHER_SUN * np.linalg.norm(sun) * (sureness - suns @ query.sun)
    headings = np.arange(len(likeness)) / len(likeness) * 2 * np.pi
    ahead = np.interp(-angles, headings, likeness, period=2 * np.pi)
    return costs + OTHER_VIEW * (likeness.max() - ahead)


def _best_turns(
    library: Library, query: Query, indices: Array, scores: Array, likeness: Array, seed: int
) -> list[Match]:
    sunny = sunny_chances(library)
    sway = SEED_SWAY * np.random.default_rng(seed).random((2, 2 * HEIGHT)) if seed else 0
    matches = []
    with open_store() as store:
        for index in indices:
            thumbnail = to_linear(store.thumbnail(library.places[index].copies[0]))
            picture = encode(sphere.resize(thumbnail, HEIGHT))
            sun, views = sunny[index] * library.suns[index, :3], likeness[index]
            as_it_is = _turn_costs(picture, sun, views, query)
            mirrored = _turn_costs(
                picture[:, ::-1], sun * (-1, 1, 1), np.roll(views[::-1], 1), query
            )
            costs = np.stack([as_it_is, mirrored])
            side, shift = np.unravel_index((costs + sway).argmin(), costs.shape)
            score = float(scores[index] - FIT_IN_RANK * costs.min())
            matches.append(Match(int(index), score, int(shift) / costs.shape[1], bool(side)))
    return matches


def best_matches(library: Library, query: Query, seed: int = 0) -> list[Match]:
    """The best few, best first. There are none if the library has no place of the right kind."""
    likeness = library.likeness(query.class_token)
    scores = _scores(library, query, likeness)
    indices = np.argsort(-scores, kind="stable")[:SHORTLIST]
    indices = indices[np.isfinite(scores[indices])]
    matches = _best_turns(library, query, indices, scores, likeness, seed)
    return sorted(matches, key=lambda match: -match.score)[:BEST_FEW]


def match_of(library: Library, query: Query, index: int, seed: int = 0) -> Match:
    """Of a place that the artist has picked."""
    likeness = library.likeness(query.class_token)
    return _best_turns(library, query, np.array([index]), likeness.max(1), likeness, seed)[0]


def pick(matches: list[Match], seed: int) -> Match:
    good = [match for match in matches if match.score > matches[0].score - AS_GOOD]
    return good[seed % len(good)]
