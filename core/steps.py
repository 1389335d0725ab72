"""Work that is done when it is first asked for, and kept for as long as its options are."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from .options import Options
from .stages import Stage

Result = TypeVar("Result")
_OPTIONS_READ: dict[str, set[str]] = {}  # by each step


def step(*reads: Stage | str) -> Callable[[Callable[..., Result]], cached_property[Result]]:
    """A `cached_property` that `keep_steps` hands on while the options that it reads are the same.

    Name those that it reads through other steps too. A stage stands for all of its own.
    """

    def declare(method: Callable[..., Result]) -> cached_property[Result]:
        groups = (each.options if isinstance(each, Stage) else [each] for each in reads)
        _OPTIONS_READ[method.__name__] = set().union(*groups)
        return cached_property(method)

    return declare


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Start it in a thread of its own. An error is raised to whoever asks for the result."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def changed_options(old: Options, new: Options) -> set[str]:
    return {name for name, value in vars(new).items() if value != getattr(old, name)}


def keep_steps(old: object, new: object, changed: set[str]) -> None:
    """Give `new` the results of `old` that rest on none of the changed options."""
    for name, reads in _OPTIONS_READ.items():
        if name in vars(old) and changed.isdisjoint(reads):
            vars(new)[name] = vars(old)[name]
