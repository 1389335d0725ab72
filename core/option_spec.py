"""How an option is declared: once, for the checks, the command line and the ledger alike."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from .errors import UsageError

Limits = tuple[float, float]
Words = tuple[str, ...]


@dataclass(frozen=True)
class Spec:
    """What an option takes. `metavar` and `help` are the command line's words for it."""

    metavar: str | tuple[str, ...] | None  # None if it has no flag of its own
    help: str
    kind: type = str  # of each value: str, int or float
    limits: Limits | None = None  # of a number
    parts: tuple[tuple[str, Limits | Words], ...] = ()  # of a row: each one's name and range
    choices: tuple[str, ...] = ()  # words that it takes, perhaps instead of a number or a path
    repeats: bool = False  # it holds any number of values: a set of `choices`, or else a sequence
    is_path: bool = False
    flag: str = ""  # on the command line, if it is not the option's name

    def checked(self, name: str, value: Any) -> Any:
        """The value as plain Python, which JSON can carry. Raises `UsageError` if it is wrong."""
        name = name.replace("_", " ")
        if not self.repeats:
            return self._checked_one(name, value)
        is_several = isinstance(value, Iterable) and not isinstance(value, str)
        values = [self._checked_one(name, each) for each in (value if is_several else [value])]
        return tuple(sorted(set(values)) if self.choices else values)

    def _checked_one(self, name: str, value: Any) -> Any:
        if self.parts:
            return self._checked_row(name, value)
        if self.limits and value not in self.choices:
            return _checked_number(name, value, self.kind, self.limits)
        if self.is_path:
            return os.fspath(value)
        return _checked_word(name, value, self.choices)

    def parse(self, typed: str) -> Any:
        """One value from the command line. Whatever is no number is left for `checked`."""
        try:
            return self.kind(typed)
        except ValueError:
            return typed

    def _checked_row(self, name: str, values: Any) -> tuple[float | str, ...]:
        if not hasattr(values, "__len__") or len(values) != len(self.parts):
            wanted = " ".join(part for part, _ in self.parts)
            raise UsageError(f"{name} takes {len(self.parts)} numbers, {wanted}, not {values!r}")
        return tuple(
            self._checked_part(f"{name}: {part}", value, allowed)
            for (part, allowed), value in zip(self.parts, values, strict=True)
        )

    def _checked_part(self, name: str, value: Any, allowed: Any) -> float | str:
        if isinstance(allowed[0], str):
            return _checked_word(name, value, allowed)
        return _checked_number(name, value, self.kind, allowed)


def _checked_word(name: str, value: str, choices: Words) -> str:
    if choices and value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def _checked_number(name: str, value: Any, kind: type, limits: Limits) -> float:
    low, high = limits
    if not isinstance(value, Integral if kind is int else Real):
        wanted = "a whole number" if kind is int else "a number"
        raise UsageError(f"{name} must be {wanted}, not {value!r}")
    if not low <= kind(value) <= high:  # true of NaN too
        raise UsageError(f"{name} must be {low} to {high}, not {value}")
    return kind(value)


def _field(spec: Spec, default: Any) -> Any:
    return field(default=default, metadata={"spec": spec})


def number(metavar: str | None, help: str, limits: Limits, default: float | None = None) -> Any:
    return _field(Spec(metavar, help, float, limits), default)


def number_or(word: str, metavar: str, help: str, limits: Limits) -> Any:
    return _field(Spec(f"{metavar}|{word}", help, float, limits, choices=(word,)), None)


def whole_number(metavar: str, help: str, limits: Limits, default: int | None = None) -> Any:
    return _field(Spec(metavar, help, int, limits), default)


def numbers(help: str, kind: type = float, **parts: Limits | Words) -> Any:
    """A row of numbers, each named by its keyword. A part may take one of some words instead."""
    named = {name.upper(): limits for name, limits in parts.items()}
    return _field(Spec(tuple(named), help, kind, parts=tuple(named.items())), None)


def text(metavar: str, help: str) -> Any:
    return _field(Spec(metavar, help), None)


def choice(choices: tuple[str, ...], help: str, default: str | None = None) -> Any:
    return _field(Spec("|".join(choices), help, choices=choices), default)


def any_of(choices: tuple[str, ...], help: str) -> Any:
    return _field(Spec("|".join(choices), help, choices=choices, repeats=True), ())


def path(metavar: str, help: str, words: tuple[str, ...] = (), default: str | None = None) -> Any:
    """A file or a folder, whose content counts as part of the option; or else one of `words`."""
    return _field(Spec("|".join((*words, metavar)), help, choices=words, is_path=True), default)


def repeated(option: Any, flag: str = "") -> Any:
    """An option, as declared above, that can be given any number of times. The order is kept."""
    spec = option.metadata["spec"]
    return _field(replace(spec, help=f"{spec.help}; may be repeated", repeats=True, flag=flag), ())


def specs(group: type) -> dict[str, Spec]:
    """Those of a dataclass whose fields the functions above declared."""
    return {each.name: each.metadata["spec"] for each in fields(group)}
