"""What the surroundings are asked to look like."""

from pathlib import Path

from ..arrays import Array
from ..errors import UsageError
from ..inference.features import framed, read_features
from ..inference.runtime import Runtime
from ..io.model_file import has_network
from ..options import Options
from ..plate import Plate, read_plate
from .guide import GUIDE_NETWORK
from .model import Model


class Look:
    """The model and the guides that the options ask for. Building it checks them."""

    def __init__(self, options: Options, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
        self.model = Model.load(Path(options.model) if options.model else runtime.shipped)
        self.guides = self.model.guides
        if not self.model.guide_size and (options.label or options.to_label or options.like):
            raise UsageError(f"the model in {self.model.folder} is unguided: it cannot be steered")
        for label in filter(None, (options.label, options.to_label)):
            self.guides.index(label)
        self.like = None
        if options.like:
            photo = read_plate(Path(options.like), inside_bars=True)
            self.like = self.of_picture(
                photo, read_features(photo, runtime).class_token, foreign=True
            )

    def of_picture(self, picture: Plate, class_token: Array, foreign: bool = False) -> Array:
        """A picture's guide: from its class token, unless the model has a network of its own."""
        if has_network(self.model.folder, GUIDE_NETWORK):
            (pooled,) = self.runtime.run(GUIDE_NETWORK, framed(picture), folder=self.model.folder)
            return self.guides.of_picture(pooled, foreign)
        return self.guides.of_picture(class_token, foreign)

    def guide(self, own: Array) -> Array:
        """Blend to the second label; without one, from the plate's own guide to the first."""
        options = self.options
        first = own if self.like is None else self.like
        if options.label:
            first = self.guides.steer(own, options.label)
        if options.to_label:
            start, end = first, self.guides.steer(own, options.to_label)
            default = 0.5
        else:
            start, end = own, first
            default = 1.0
        return start + (default if options.blend is None else options.blend) * (end - start)
