"""What the surroundings are asked to look like."""

from dataclasses import dataclass
from pathlib import Path

from ..arrays import Array
from ..errors import UsageError
from ..inference.features import Features, framed, read_features
from ..inference.runtime import Runtime
from ..io.model_file import has_network
from ..options import Options
from ..plate import Plate, read_plate
from .guide import GUIDE_NETWORK
from .model import Model


@dataclass(frozen=True, eq=False)
class Wish:
    """A label's surroundings, or a reference photo's; with neither, the plate's own."""

    label: str | None = None
    like: Features | None = None
    like_guide: Array | None = None

    @property
    def is_own(self) -> bool:
        return self.label is None and self.like is None


class Look:
    """The model and the guides that the options ask for. Building it checks them."""

    def __init__(self, options: Options, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
        self.model = Model.load(Path(options.model) if options.model else runtime.shipped)
        self.guides = self.model.guides
        self.labels = tuple(filter(None, (options.label, options.to_label, options.repaint_label)))
        if not options.library:  # which has labels of its own
            if self.labels or options.like:
                self._check_is_guided()
            for label in self.labels:
                self.guides.index(label)
        self.first = Wish(options.label or None)
        if options.like:
            photo = read_plate(Path(options.like), inside_bars=True)
            features = read_features(photo, runtime)
            guide = self.of_picture(photo, features.class_token, foreign=True)
            self.first = Wish(like=features, like_guide=guide)

    def _check_is_guided(self) -> None:
        if not self.model.guide_size:
            raise UsageError(f"the model in {self.model.folder} is unguided: it cannot be steered")

    def of_picture(self, picture: Plate, class_token: Array, foreign: bool = False) -> Array:
        """A picture's guide: from its class token, unless the model has a network of its own."""
        if has_network(self.model.folder, GUIDE_NETWORK):
            (pooled,) = self.runtime.run(GUIDE_NETWORK, framed(picture), folder=self.model.folder)
            return self.guides.of_picture(pooled, foreign)
        return self.guides.of_picture(class_token, foreign)

    def guide(self, own: Array, wish: Wish | None = None) -> Array:
        """The generator's, from the plate's own. The wish is the first unless it is given."""
        wish = wish or self.first
        if wish.is_own:
            return own
        self._check_is_guided()
        if wish.like_guide is not None:
            return wish.like_guide
        return self.guides.steer(own, wish.label or "")

    def ends(self) -> tuple[Wish, Wish, float]:
        """What a blend starts from, what it runs to, and how far it has gone.

        With no second label, it runs from the plate's own surroundings to the first.
        """
        blend = self.options.blend
        if self.options.to_label:
            return self.first, Wish(self.options.to_label), 0.5 if blend is None else blend
        return Wish(), self.first, 1.0 if blend is None else blend

    @property
    def fidelity(self) -> float:
        """1 for the plate's own surroundings, down to 0 for a label's or another photo's."""
        start, end, share = self.ends()
        return start.is_own * (1 - share) + end.is_own * share
