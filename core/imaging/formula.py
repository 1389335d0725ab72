"""The composite's formula: plate x shadows x (1 - alpha) + the objects, finished like the plate.

It is written once. Run on arrays it makes the command's composite, and run on sockets it builds
the rig's compositor nodes. So it uses only + - * / and `Operations`, and never branches on a value.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from .finish import COARSE_GRAIN_SIGMA, Finish

Value = Any  # a number, or a grey or RGB picture: in NumPy, or as the output of a node

GATE = (0.01, 0.02)  # changes in the shadow pass between which it fades in
GATE_SIGMA = 4 / 3  # pixels
SHOULDER = 0.3  # the share of the range, below white, into which highlights are bent
RENDER_BLUR = 0.42  # Cycles' pixel filter, as a Gaussian's standard deviation
TINY = 1e-4


class Operations(Protocol):
    """All but `blur` and `noise` act on each channel of each pixel alone."""

    def minimum(self, first: Value, second: Value) -> Value: ...

    def maximum(self, first: Value, second: Value) -> Value: ...

    def power(self, base: Value, exponent: Value) -> Value: ...

    def tanh(self, value: Value) -> Value: ...

    def blur(self, picture: Value, sigma: Value) -> Value:
        """Gaussian; `sigma` is in pixels."""

    def noise(self, like: Value, seed: int) -> Value:
        """A grey picture of that one's size, uniform in 0..1."""


class Controls(NamedTuple):
    """What the artist sets. The last four scale the plate's measured `Finish`."""

    gain: Value = (1.0, 1.0, 1.0)
    shadow_strength: Value = 1.0
    grain: Value = 1.0
    softness: Value = 1.0
    black_level: Value = 1.0
    roll_off: Value = 1.0


class Objects(NamedTuple):
    colour: Value  # premultiplied
    alpha: Value


class Formula:
    """`view` is a view transform for the objects, in place of the plate's own roll-off."""

    def __init__(
        self,
        operations: Operations,
        finish: Finish,
        controls: Controls,
        view: Callable[[Value], Value] | None = None,
    ) -> None:
        self.view = view
        self.ops = operations
        self.finish = finish
        self.controls = controls
        self.black = finish.black * controls.black_level

    def shadows(self, denoised: Value, noisy: Value) -> Value:
        """The catcher's pass, kept at exactly 1 away from objects, where the denoiser spoils it."""
        ops = self.ops
        low, high = GATE
        change = ops.blur(ops.maximum(noisy - 1, 1 - noisy), GATE_SIGMA)
        gate = ops.minimum(ops.maximum((change - low) / (high - low), 0), 1)
        return ops.power(ops.maximum(1 + gate * (denoised - 1), 0), self.controls.shadow_strength)

    def graded(self, objects: Objects) -> Objects:
        return Objects(objects.colour * self.controls.gain, objects.alpha)

    def finished(self, objects: Objects) -> Objects:
        """As the plate's camera would have recorded them."""
        return self._grainy(self._softened(self._toned(objects)))

    def over(self, plate: Value, shadows: Value, objects: Objects, holdout: Value = 0) -> Value:
        """A shadow takes away only the light above the plate's black. A holdout of 1 is plate."""
        floor = self.ops.minimum(self.ops.maximum(plate, 0), self.black)
        shaded = plate + (shadows - 1) * (plate - floor)
        covered = shaded * (1 - objects.alpha) + objects.colour
        return plate + (covered - plate) * (1 - holdout)

    def _toned(self, objects: Objects) -> Objects:
        """Lift black to the plate's, and bend the highlights towards its white."""
        ops = self.ops
        white = self.finish.white
        straight = objects.colour / ops.maximum(objects.alpha, TINY)
        if self.view:
            shown = self.view(straight) * (ops.minimum(white, 1) - self.black) + self.black
            return Objects(shown * objects.alpha, objects.alpha)
        lifted = straight * (1 - self.black / white) + self.black
        shoulder = white * ops.maximum(SHOULDER * self.controls.roll_off, TINY)
        below = ops.minimum(lifted, white - shoulder)
        bent = below + ops.tanh((lifted - below) / shoulder) * shoulder
        return Objects(bent * objects.alpha, objects.alpha)

    def _softened(self, objects: Objects) -> Objects:
        ops = self.ops
        wanted = ops.maximum(self.finish.blur, RENDER_BLUR) * self.controls.softness
        missing = ops.power(ops.maximum(wanted * wanted - RENDER_BLUR**2, 0), 0.5)
        return Objects(ops.blur(objects.colour, missing), ops.blur(objects.alpha, missing))

    def _grainy(self, objects: Objects) -> Objects:
        ops = self.ops
        first, second, third = (ops.noise(objects.alpha, seed) - 0.5 for seed in range(3))
        # Both get a deviation of 1. Uniform noise has 1 / sqrt(12); blurring divides that further.
        fine = (first + second) * math.sqrt(12 / 2)
        blur_loss = 2 * math.sqrt(math.pi) * COARSE_GRAIN_SIGMA
        coarse = ops.blur(third, COARSE_GRAIN_SIGMA) * (math.sqrt(12) * blur_loss)
        noise = fine * self.finish.fine_grain + coarse * self.finish.coarse_grain
        # Grain is even in the root of the light, and (root + noise)² is light + 2 root noise.
        root = ops.power(ops.maximum(objects.colour * objects.alpha, 0), 0.5)
        return Objects(objects.colour + root * (noise * (2 * self.controls.grain)), objects.alpha)
