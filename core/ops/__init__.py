"""The generator's memory-bound operations: Triton kernels on CUDA, and plain twins elsewhere.

Pictures are (B, C, H, W), channels-last, and wrap round in width. `plain` defines what each does.
"""

import logging
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from types import ModuleType
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from . import plain

Operation = TypeVar("Operation", bound=Callable[..., Tensor])
log = logging.getLogger(__name__)


def working_kernels(device: torch.device) -> ModuleType:
    """`fused` if Triton can compile here, which needs a C compiler and Python.h; else `plain`."""
    try:
        from . import fused

        fused.wrap(torch.zeros(1, 1, 1, 2, device=device))
    except Exception as error:  # the compiler's, the linker's or the driver's: they share no type
        log.warning("Using slower operations, as Triton cannot compile here: %s", error)
        return plain
    return fused


@cache
def backend(device: torch.device) -> ModuleType:
    has_triton = device.type == "cuda" and find_spec("triton") is not None
    return working_kernels(device) if has_triton else plain


def _dispatched(twin: Operation) -> Operation:
    @wraps(twin)
    def operation(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return getattr(backend(x.device), twin.__name__)(x, *args, **kwargs)

    return cast(Operation, operation)


wrap = _dispatched(plain.wrap)
modulate = _dispatched(plain.modulate)
activate = _dispatched(plain.activate)
upsample = _dispatched(plain.upsample)
downsample = _dispatched(plain.downsample)
