"""Our generator beside the same network written the textbook way, on the best device there is."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from bench_tools import warm_seconds
from demo_plate import bundled_panorama
from pano_extrapolate.core import ops
from pano_extrapolate.core.inference.runtime import Runtime, load_torch
from pano_extrapolate.core.io.files import write_exr
from pano_extrapolate.core.networks import generator, layers, loading
from pano_extrapolate.core.training import features
from pano_extrapolate.core.training.gan import critic
from pano_extrapolate.core.training.gan.presets import generator_trainer
from pano_extrapolate.core.training.job import TrainingJob
from torch import Tensor
from torch.nn import functional


def grouped_forward(
    self: layers.StyledConv, x: Tensor, style: Tensor, activated: bool = True
) -> Tensor:
    """Each sample gets weights of its own, and the batch becomes groups of one convolution."""
    count = len(x)
    conv = self.conv
    weights = conv.weight * conv.gain * self.affine(style)[:, None, :, None, None]
    rescale = ((weights / layers.ACTIVATION_GAIN).square().sum((2, 3, 4)) + 1e-8).rsqrt()
    weights = (weights * rescale[..., None, None, None]).flatten(0, 1)
    padded = functional.pad(x, (1, 1, 0, 0), "circular").flatten(0, 1)[None]
    y = functional.conv2d(padded, weights, padding=(1, 0), groups=count)[0].unflatten(
        0, (count, -1)
    )
    y = y + (conv.bias * rescale)[..., None, None]
    return layers.leaky(y) if activated else y


def _wrap(x: Tensor) -> Tensor:
    return functional.pad(x.contiguous(), (1, 1, 0, 0), "circular")


def _activate(x: Tensor, noise: tuple[Tensor, Tensor] | None = None) -> Tensor:
    return layers.leaky(x if noise is None else x + noise[0] * noise[1][:, None, None])


UNFUSED = SimpleNamespace(
    wrap=_wrap,
    activate=_activate,
    upsample=lambda x: functional.interpolate(_wrap(x), scale_factor=2, mode="bilinear")[..., 2:-2],
    downsample=lambda x: functional.avg_pool2d(x, 2),
)


@contextmanager
def textbook() -> Iterator[None]:
    """Grouped convolutions, unfused, channels first; in fp32 on the CPU, and bf16 on a GPU."""
    changes: list[tuple[object, str, object]] = [
        (layers.StyledConv, "forward", grouped_forward),
        (ops, "backend", lambda _: UNFUSED),
        (generator, "_join", lambda *parts: torch.cat(parts, 1).contiguous()),
        (loading, "freeze", lambda *_: None),
        (loading, "channels_last", lambda network: network),
    ]
    if loading.best_device().type == "cpu":
        changes += [
            (module, "working_type", lambda _: torch.float32)
            for module in (loading, critic, features)
        ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        yield


def _forward(_: Path) -> float:
    runtime = Runtime(load_torch)
    shapes = ((256, 512, 4), (4,), (49,), (192,), (256, 512, 1))
    inputs = [torch.rand(shape).numpy() for shape in shapes]
    return warm_seconds(lambda: runtime.run("generator", *inputs), repeats=25)


def _training_step(folder: Path) -> float:
    for name in ("city", "forest"):
        write_exr(folder / f"library/{name}.exr", bundled_panorama(name))
    trainer = generator_trainer(
        TrainingJob("generator", [folder / "library"], [], folder / "run", 1)
    )
    return warm_seconds(lambda: trainer.step(0)["critic"].item(), repeats=7)


def generator_rows(folder: Path) -> Iterator[tuple[str, float, float]]:
    """The work, our seconds and the textbook's."""
    works: dict[str, Callable[[Path], float]] = {
        "forward": _forward,
        "training step": _training_step,
    }
    for name, work in works.items():
        with textbook():
            baseline = work(folder)
        yield f"Generator {name}, {loading.best_device().type}", work(folder), baseline
