"""What the networks and the stages that call them must agree on. It does not import PyTorch."""

from collections.abc import Callable, Sequence

from ..arrays import Array

Forward = Callable[[Sequence[Array]], Sequence[Array]]  # a loaded network, on a batch

PATCH = 14  # pixels: the backbone's; frames are whole numbers of patches
MAP_HEIGHT = 24  # of the survey network's map of where the key light is
LIGHT_PIXELS_PER_TOKEN = 16  # of the picture that the light network sees
VIEW_SIZE = 128  # pixels along each side of the views that cover the sphere
LOGIT_UNIT = 4.0  # the depth networks' cues hold logits divided by this
RELIGHT_HEIGHT = 16  # of the ambient network's panorama
RELIGHT_CHANNELS = 5
HUB_DEPTH = "hub_depth"  # the name under which a transformers depth model is exported
HUB_DEPTH_SIDE = 512
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
