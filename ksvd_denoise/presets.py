"""The settings of a run. A preset is one instance of them."""

from dataclasses import dataclass, replace
from typing import Any

from .checks import check_choice, check_count, check_number

UPDATES = ("svd", "power")
STARTS = ("builtin", "dct", "patches")


@dataclass(frozen=True)
class Settings:
    strength: float = 1.0
    chroma: float = 1.0
    patch_size: int = 8
    atoms: int = 256
    iterations: int = 10
    tolerance: float = 0.0
    budget: float = 1.15
    sparsity: int | None = None
    update: str = "svd"
    init: str = "dct"
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("strength", self.strength, 0, 10)
        check_number("chroma", self.chroma, 0, 10)
        check_count("patch_size", self.patch_size, 2, 32)
        check_count("atoms", self.atoms, 1, 4096)
        check_count("iterations", self.iterations, 0, 10_000)
        check_number("tolerance", self.tolerance, 0, 1)
        check_number("budget", self.budget, 0, 100)
        if self.sparsity is not None:
            check_count("sparsity", self.sparsity)
        check_choice("update", self.update, UPDATES)
        check_choice("init", self.init, STARTS)
        check_count("seed", self.seed, 0)


PRESETS = {"classic": Settings(), "fast": Settings(), "balanced": Settings(), "best": Settings()}
DEFAULT_PRESET = "balanced"


def settings_for(preset: str = DEFAULT_PRESET, **options: Any) -> Settings:
    """The preset, with every option that is not None in place of its own value."""
    check_choice("preset", preset, PRESETS)
    return replace(PRESETS[preset], **{name: value for name, value in options.items() if value is not None})
