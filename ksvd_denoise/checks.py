"""Checks on arguments, shared by the library and the command."""

import math
from collections.abc import Collection
from numbers import Integral, Real


class OptionError(ValueError):
    """An argument has a senseless value. `name` is its keyword, so the command can name its option."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        raise OptionError(name, f"must be a number {_span(low, high)}, not {value!r}")


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Returns a Python integer: a small numpy one would overflow in later arithmetic."""
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise OptionError(name, f"must be a whole number {_span(low, high)}, not {value!r}")
    return int(value)


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise OptionError(name, f"must be True or False, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(name, f"must be one of {', '.join(choices)}, not {value!r}")


def _span(low: float, high: float) -> str:
    return f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
