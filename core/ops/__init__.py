"""The generator's memory-bound operations: Triton kernels on CUDA, and plain twins elsewhere.

Pictures are (B, C, H, W), channels-last, and wrap round in width. `plain` defines what each does.
"""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, TypeVar, cast

from torch import Tensor

from . import plain

Operation = TypeVar("Operation", bound=Callable[..., Tensor])


@cache
def backend(device_type: str) -> ModuleType:
    has_kernels = device_type == "cuda" and find_spec("triton") is not None
    return import_module(".fused", __name__) if has_kernels else plain


def _dispatched(twin: Operation) -> Operation:
    @wraps(twin)
    def operation(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return getattr(backend(x.device.type), twin.__name__)(x, *args, **kwargs)

    return cast(Operation, operation)


wrap = _dispatched(plain.wrap)
modulate = _dispatched(plain.modulate)
activate = _dispatched(plain.activate)
upsample = _dispatched(plain.upsample)
downsample = _dispatched(plain.downsample)
