"""The settings of a run. A preset is one instance of them."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .checks import check_choice, check_count, check_number

UPDATES = ("svd", "power")
STARTS = ("builtin", "dct", "patches")


class Round(NamedTuple):
    """One round of non-local refinement."""

    side: int  # of a patch
    step: int  # between reference patches, at most `side`
    size: int  # patches in a group, a multiple of 8
    window: int  # side of the square that is searched, a multiple of 8 up to 64
    ridge: float  # how strongly the weights are shrunk
    keep: float  # the fraction of the noise that is left in for the next round
    flat: float = 0.0  # a group whose energy is below this many ridges is simply averaged
    column_step: int = 1  # matching compares one column of pixels in this many


class Recipe(NamedTuple):
    """How a plane is restored, up to a noise level."""

    up_to: float  # sigma, for a picture that spans 0 to 255
    spacing: int = 1  # one patch in this many is coded
    rounds: tuple[Round, ...] = ()
    coarse_share: float = 0.0  # of the low frequencies that the half-size plane supplies
    chroma_ridge: float = 1.4  # over luma's


@dataclass(frozen=True)
class Settings:
    """The options of `denoise`, then what only a preset sets. The defaults are those of Elad and Aharon."""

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

    training_patches: int = 65_000  # in each iteration
    fresh_patches: bool = False  # drawn anew for each iteration
    inertia: float = 0.0  # of the built-in atoms, in units of the noise variance: see `sparse.update.Rule`
    recipes: tuple[Recipe, ...] = (Recipe(math.inf),)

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

    def recipe_for(self, noise_level: float) -> Recipe:
        return next(recipe for recipe in self.recipes if noise_level <= recipe.up_to)


def _rounds(sides: list[int], sizes: list[int], window: int, ridge: float, keep: float) -> tuple[Round, ...]:
    return tuple(
        Round(side, side, size, window, ridge, keep * (1 - number / len(sides)))
        for number, (side, size) in enumerate(zip(sides, sizes, strict=True), 1)
    )


_GUIDE = Settings(update="power", init="builtin", fresh_patches=True, budget=1.1)
PRESETS = {
    "classic": Settings(),
    "fast": replace(
        _GUIDE,
        iterations=1,
        training_patches=15_000,
        budget=1.13,
        recipes=(Recipe(math.inf, 5, _rounds([8], [32], 32, 0.75, 0), 1.0),),
    ),
    "balanced": replace(
        _GUIDE,
        iterations=3,
        training_patches=10_000,
        recipes=(Recipe(math.inf, 4, _rounds([7] * 4, [32, 32, 48, 48], 32, 1.1, 0.83), 0.7),),
    ),
    "best": replace(
        _GUIDE,
        iterations=5,
        training_patches=20_000,
        recipes=(
            Recipe(math.inf, 2, _rounds([4, 5, 5, 6, 6, 7, 7, 8, 8, 9], [48] * 5 + [64] * 5, 48, 1.1, 0.91), 0.55),
        ),
    ),
}
DEFAULT_PRESET = "balanced"


def settings_for(preset: str = DEFAULT_PRESET, **options: Any) -> Settings:
    """The preset, with every option that is not None in place of its own value."""
    check_choice("preset", preset, PRESETS)
    return replace(PRESETS[preset], **{name: value for name, value in options.items() if value is not None})
