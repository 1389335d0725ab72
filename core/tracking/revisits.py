"""Knowing a place again when the camera comes back to it, so that a long shot does not drift.

A corner that leaves the frame is lost, and each small error of the solve is handed on to the next
keyframe. The solve still tells which much earlier keyframes show about the same view. Corners are
looked for in those pictures too, and each one that is found ties the present to the past.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array, Mask
from ..plate.clip import Clip, Grey
from .breaks import FEWEST_CORNERS
from .bundle import Sightings, project, unit
from .patches import RADIUS, Patches, View
from .reconstruction import Reconstruction

# In keyframes.
TIE_EVERY = 3
LEAST_GAP = 20  # there is little drift over fewer
MOST_LANDMARKS = 64  # whose pictures are kept
LANDMARKS_TIED = 2  # for each keyframe: one alone would leave the scale free
# A corner looks alike from two places that differ by less than this.
ALIKE_ANGLE_DEG = 15
ALIKE_LOG_DISTANCE = 0.3
# Shares of a keyframe's corners that look alike in a landmark.
WORTH_TYING = 0.25
COVERED = 0.6  # with less in every landmark, it becomes one
LEAST_CORRELATION = 0.9
HARMLESS_DRIFT = 0.25  # pixels that were tracked


def _still_sightings(found: Reconstruction, key: int, is_still: Mask) -> Sightings:
    seen = found.footing.key_sightings(key, key + 1)
    return seen.only(is_still[seen.points])


def _expected(found: Reconstruction, seen: Sightings, landmark: int) -> tuple[Array, Mask]:
    """The pixels at which a landmark should show some sightings, and whether each looks alike."""
    cameras = found.cameras
    footing = found.footing
    there = seen._replace(cameras=np.full_like(seen.cameras, landmark))
    pixels = footing.pixels_of(project(cameras, found.points, there))
    now = found.points.seen_from(seen.points, cameras.positions[seen.cameras])
    then = found.points.seen_from(seen.points, cameras.positions[landmark])
    log_distances = np.log(np.linalg.norm(now, axis=1) / np.linalg.norm(then, axis=1))
    is_alike = (
        (footing.camera.inset(*pixels.T) > RADIUS * footing.tracks.pixel_size)
        & (then @ cameras.axes[landmark, 1] > 0)
        & ((unit(now) * unit(then)).sum(1) > np.cos(np.radians(ALIKE_ANGLE_DEG)))
        & (np.abs(log_distances) < ALIKE_LOG_DISTANCE)
    )
    return pixels, is_alike


def _choose_landmarks(found: Reconstruction, is_still: Mask) -> dict[int, list[int]]:
    """For some keyframes, the earliest ones that show much the same."""
    landmarks = [0]
    chosen = {}
    last = len(found.footing.keys) - 1
    for key in (*range(TIE_EVERY, last, TIE_EVERY), last):
        seen = _still_sightings(found, key, is_still)
        if len(seen.points) < FEWEST_CORNERS:
            continue
        shares = {each: _expected(found, seen, each)[1].mean() for each in landmarks}
        old = [each for each in landmarks if shares[each] > WORTH_TYING and key - each >= LEAST_GAP]
        if old:
            chosen[key] = old[:LANDMARKS_TIED]
        if max(shares.values()) < COVERED and len(landmarks) < MOST_LANDMARKS:
            landmarks.append(key)
    return chosen


def _find_again(now: View, then: Grey, centres: Array, guesses: Array) -> tuple[Array, Mask]:
    """Where corners of one picture are in another, near some guesses; and which are found."""
    to_then, _ = cv2.findHomography(centres, guesses)
    if to_then is None:
        return guesses, np.zeros(len(guesses), bool)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = View.of(cv2.warpPerspective(then, to_then, then.shape[::-1], flags=flags))
    starts = cv2.perspectiveTransform(guesses[None], np.linalg.inv(to_then))[0]
    patches, is_found = Patches.cut(now, centres).followed(now, warped, starts, LEAST_CORRELATION)
    found = cv2.perspectiveTransform(patches.centres[None], to_then)[0]
    return found, is_found & ~patches.are_strained()


def _tie(found: Reconstruction, seen: Sightings, now: View, landmark: int, then: Grey) -> Sightings:
    """One keyframe's corners, as sightings by a landmark."""
    footing = found.footing
    tracks = footing.tracks
    expected, is_alike = _expected(found, seen, landmark)
    seen = seen.only(is_alike)
    if len(seen.points) < FEWEST_CORNERS:
        return seen.only(np.zeros(len(seen.points), bool))
    centres = tracks.centres_of(footing.pixels_of(seen.places))
    centres, is_found = _find_again(now, then, centres, tracks.centres_of(expected[is_alike]))
    pixels = tracks.pixels_of(centres[is_found])
    frame = footing.keys[landmark]
    _, nearest = KDTree(tracks.pixels[frame]).query(pixels)
    return Sightings(
        np.full(len(pixels), landmark),
        seen.points[is_found],
        footing.places_of(pixels),
        footing.skews_of(pixels, tracks.speeds[frame][nearest]),
        seen.weights[is_found],
    )


def _find_ties(found: Reconstruction, clip: Clip) -> dict[int, Sightings]:
    footing = found.footing
    is_still = found.still_points()
    chosen = _choose_landmarks(found, is_still)
    landmarks = {landmark for each in chosen.values() for landmark in each}
    keys = sorted({*chosen, *landmarks})
    pictures = {}
    ties = {}
    greys = clip.greys(footing.frames_at(*keys), footing.tracks.size)
    for key, grey in zip(keys, greys, strict=True):
        if key in landmarks:
            pictures[key] = grey
        if key in chosen:
            seen = _still_sightings(found, key, is_still)
            now = View.of(grey)
            tied = [_tie(found, seen, now, each, pictures[each]) for each in chosen[key]]
            ties[key] = Sightings.joined(tied)
    return ties


def drifts(found: Reconstruction) -> dict[int, float]:
    """By keyframe: how far the solve has moved what is below the horizon, as clouds really move."""
    result = {}
    for key, ties in found.ties.items():
        rays = found.points.seen_from(ties.points, found.cameras.positions[key])
        low = ties.only(rays[:, 2] < 0)
        if len(low.points) >= FEWEST_CORNERS:
            result[key] = float(np.median(found.distances(low)))
    return result


def close_loops(found: Reconstruction, clip: Clip) -> None:
    """Adjust it so that a place is where it was before."""
    found.ties = _find_ties(found, clip)
    drifted = [key for key, drift in drifts(found).items() if drift > HARMLESS_DRIFT]
    for span in found.wide_spans():
        if drifted and span.stop > drifted[0]:
            found.adjust_widely(span.stop)
