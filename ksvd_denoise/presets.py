"""The settings of a run. A preset is one instance of them."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from .checks import check_choice, check_count, check_number

UPDATES = ("svd", "power")
STARTS = ("builtin", "dct", "patches")
METHOD_OPTIONS = "strength chroma amount patch_size atoms iterations tolerance budget sparsity update init seed".split()  # noqa: SIM905
"""The settings that a user may change."""


class Round(NamedTuple):
    """One round of non-local refinement."""

    side: int  # of a patch, and of the grid of reference patches
    size: int  # patches in a group, a multiple of 8
    search_side: int  # of the square that is searched, a multiple of 8 up to 64
    ridge: float  # how strongly the weights are shrunk
    keep: float  # the fraction of the noise that is left in for the next round
    flat: float  # a group whose energy is below this many ridges is simply averaged


class Recipe(NamedTuple):
    """How a plane is restored, up to a noise level."""

    up_to: float  # sigma, for a picture that spans 0 to 255
    spacing: int = 1  # one patch in this many is coded
    rounds: tuple[Round, ...] = ()
    coarse_rounds: tuple[Round, ...] = ()  # on the smaller planes of the pyramid
    coarse_share: float = 0.0  # of the low frequencies that the half-size plane supplies


@dataclass(frozen=True)
class Settings:
    """The options of `denoise`, then what only a preset sets. The defaults are those of Elad and Aharon."""

    strength: float = 1.0
    chroma: float = 1.0
    amount: float = 1.0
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
        check_number("amount", self.amount, 0, 1)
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


def _rounds(
    sides: list[int],
    sizes: list[int],
    search_side: int,
    ridge: float,
    keep: float = 0.0,
    flat: float = 2.0,
    fall: float = 0.0,
) -> tuple[Round, ...]:
    """Rounds over which the noise that is kept falls evenly from `keep` to nothing, and the ridge by `fall`."""
    return tuple(
        Round(side, size, search_side, ridge - fall * number / len(sides), keep * (1 - number / len(sides)), flat)
        for number, (side, size) in enumerate(zip(sides, sizes, strict=True), 1)
    )


_ONE_ROUND = _rounds([8], [32], search_side=24, ridge=0.75, flat=1)
_TWO_ROUNDS = _rounds([7, 7], [32, 32], search_side=24, ridge=1.0, keep=0.8)
_FIVE_ROUNDS = _rounds([6, 6, 7, 7, 8], [32] * 5, search_side=40, ridge=1.15, keep=0.82)
_FIVE_LARGER_ROUNDS = _rounds([5, 6, 7, 8, 9], [32, 32, 32, 40, 48], search_side=48, ridge=1.15, keep=0.82)
_TEN_SIZES = [32] * 4 + [48] * 3 + [64] * 3
_TEN_ROUNDS = _rounds(
    [4, 4, 5, 5, 6, 6, 7, 7, 8, 9], _TEN_SIZES, search_side=56, ridge=1.3, keep=0.98, flat=0.5, fall=0.4
)
_TEN_LARGER_ROUNDS = _rounds(
    [4, 5, 5, 6, 7, 7, 8, 9, 10, 12], _TEN_SIZES, search_side=56, ridge=1.2, keep=0.94, flat=0.5, fall=0.2
)
_SIX_ROUNDS = _rounds([4, 5, 5, 6, 7, 8], [32] * 3 + [48] * 3, search_side=40, ridge=1.3, keep=0.95, flat=0.5, fall=0.3)

# Learning goes on only while it pays: three iterations on most photos, and all twelve on text or line art.
_GUIDE = Settings(
    iterations=12,
    tolerance=0.02,
    budget=1.06,
    update="power",
    init="builtin",
    training_patches=10_000,
    fresh_patches=True,
    inertia=500,
)
PRESETS = {
    "classic": Settings(),
    "fast": replace(
        _GUIDE,
        budget=1.13,
        recipes=(
            Recipe(35, 5, _rounds([7], [32], search_side=40, ridge=0.65, flat=1.5), _ONE_ROUND, 1.0),
            Recipe(math.inf, 5, _rounds([7], [48], search_side=48, ridge=0.65, flat=1.5), _ONE_ROUND, 1.0),
        ),
    ),
    "balanced": replace(
        _GUIDE,
        recipes=(
            Recipe(45, 7, _FIVE_ROUNDS, _TWO_ROUNDS, 0.5),
            Recipe(math.inf, 5, _FIVE_LARGER_ROUNDS, _TWO_ROUNDS, 0.75),
        ),
    ),
    "best": replace(
        _GUIDE,
        budget=1.1,
        recipes=(
            Recipe(35, 3, _TEN_ROUNDS, _SIX_ROUNDS, 0.45),
            Recipe(math.inf, 3, _TEN_LARGER_ROUNDS, _SIX_ROUNDS, 0.55),
        ),
    ),
}
DEFAULT_PRESET = "balanced"


def settings_for(preset: str = DEFAULT_PRESET, **options: Any) -> Settings:
    """The preset, with every option that is not None in place of its own value."""
    check_choice("preset", preset, PRESETS)
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    return replace(PRESETS[preset], **given)


def _plain(value: Any) -> Any:
    """A small numpy integer would overflow in later arithmetic."""
    return int(value) if isinstance(value, Integral) else value
