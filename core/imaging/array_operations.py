"""The formula's operations, on NumPy arrays: (H, W, 3) for colour and (H, W, 1) for grey."""

import cv2
import numpy as np

from .formula import Value


def _keeping_precision(value: Value) -> Value:
    """A NumPy double would turn each array that it met into doubles. A Python float does not."""
    return value if value.ndim else float(value)


class ArrayOperations:
    def __init__(self, frame: int = 0) -> None:
        self.frame = frame  # each has its own noise

    def minimum(self, first: Value, second: Value) -> Value:
        return _keeping_precision(np.minimum(first, second))

    def maximum(self, first: Value, second: Value) -> Value:
        return _keeping_precision(np.maximum(first, second))

    def power(self, base: Value, exponent: Value) -> Value:
        return base**exponent

    def tanh(self, value: Value) -> Value:
        return np.tanh(value)

    def blur(self, picture: Value, sigma: Value) -> Value:
        if not sigma:
            return picture
        return cv2.GaussianBlur(picture, (0, 0), float(sigma)).reshape(picture.shape)

    def noise(self, like: Value, seed: int) -> Value:
        return np.random.default_rng([seed, self.frame % 2**32]).random(
            (*like.shape[:2], 1), np.float32
        )
