"""The settings of a run. A preset is one instance of them."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, NamedTuple

from .checks import check_choice, check_count, check_flag, check_number

UPDATES = ("svd", "power")
MOST_STRENGTH = 10
STARTS = ("builtin", "dct", "patches")
METHOD_OPTIONS = (
    *("strength", "chroma", "amount", "polish"),
    *("patch_size", "atoms", "iterations", "tolerance", "budget", "sparsity", "update", "init", "seed"),
)
"""The settings that a user may change."""

Way = Literal["apart", "cubes", "tracks"]
"""How the slices of a sequence are denoised: one by one, in cubes that go through them, or following what moves."""


class Round(NamedTuple):
    """One round of non-local refinement."""

    side: int  # of a patch, and of the grid of reference patches
    size: int  # patches in a group, a multiple of 8
    search_side: int  # of the square that is searched, a multiple of 8 up to 64
    ridge: float  # how strongly the weights are shrunk
    keep: float  # the fraction of the noise that is left in for the next round
    flat: float  # a group whose energy is below this many ridges is simply averaged
    calm: float = 0.0  # of the noise's variance: where the guide varies less, every other reference is left out
    column_step: int = 2  # patches are matched on one column in this many
    doubling: float = 80  # pixels away at which a distance counts double: near patches are more often true matches
    depth: int = 1  # of a patch, in slices
    reach: int = 0  # slices to either side, in each of which a square of 8x8 is searched too
    favour: float = 1.0  # multiplies the distance of the patch in the middle of such a square


class Recipe(NamedTuple):
    """How a plane is restored, up to a noise level."""

    up_to: float  # sigma, for a picture that spans 0 to 255
    spacing: int = 1  # one patch in this many is coded
    rounds: tuple[Round, ...] = ()
    coarse_rounds: tuple[Round, ...] = ()  # on the smaller planes of the pyramid
    coarse_share: float = 0.0  # of the low frequencies that the half-size plane supplies
    way: Way = "apart"
    views: int = 0  # in which the polish sees a slice, shifted, turned and mirrored
    trust: float = 1.0  # the share of its correction that is made
    only_real: bool = False  # not for plain noise, which is white and even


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
    polish: bool = True

    training_patches: int = 65_000  # in each iteration
    fresh_patches: bool = False  # drawn anew for each iteration
    inertia: float = 0.0  # of the built-in atoms, in units of the noise variance: see `sparse.update.Rule`
    recipes: tuple[Recipe, ...] = (Recipe(math.inf),)
    filling_steps: int = 8
    patch_depth: int = 1
    least_weight: float = 0.0  # in sigmas: a code also ends where its next atom would have less
    cubic: Settings | None = None  # how patches that go through several slices are learned and coded

    def __post_init__(self) -> None:
        check_number("strength", self.strength, 0, MOST_STRENGTH)
        check_number("chroma", self.chroma, 0, MOST_STRENGTH)
        check_flag("polish", self.polish)
        check_number("amount", self.amount, 0, 1)
        check_count("patch_size", self.patch_size, 2, 32)
        check_count("patch_depth", self.patch_depth, 1, 8)
        check_count("atoms", self.atoms, 1, 4096)
        check_count("iterations", self.iterations, 0, 10_000)
        check_number("tolerance", self.tolerance, 0, 1)
        check_number("budget", self.budget, 0, 100)
        if self.sparsity is not None:
            check_count("sparsity", self.sparsity)
        check_choice("update", self.update, UPDATES)
        check_choice("init", self.init, STARTS)
        check_count("seed", self.seed, 0)

    @property
    def ways(self) -> list[Way]:
        return list(dict.fromkeys(recipe.way for recipe in self.recipes))

    @property
    def polishes(self) -> bool:
        return self.polish and any(recipe.views for recipe in self.recipes)

    def recipe_for(self, noise_level: float, way: Way = "apart", is_plain: bool = True) -> Recipe:
        suited = (each for each in self.recipes if each.way == way and not (is_plain and each.only_real))
        return next(recipe for recipe in suited if noise_level <= recipe.up_to)

    def for_depth(self, depth: int) -> Settings:
        """With patches that go through `depth` slices."""
        return replace(self.cubic or self, patch_depth=depth) if depth > 1 else self


def _rounds(
    sides: list[int],
    sizes: list[int],
    search_side: int,
    ridge: float,
    keep: float = 0.0,
    flat: float = 2.0,
    fall: float = 0.0,
    calm: float = 0.0,
    **others: Any,
) -> tuple[Round, ...]:
    """Rounds over which the noise that is kept falls evenly from `keep` to nothing, and the ridge by `fall`.

    The last one takes every reference, however calm.
    """
    shares = [number / len(sides) for number in range(1, len(sides) + 1)]
    return tuple(
        Round(side, size, search_side, ridge - fall * share, keep * (1 - share), flat, calm * (share < 1), **others)
        for side, size, share in zip(sides, sizes, shares, strict=True)
    )


# Patches of 8 fill whole vectors, and so are quicker than those of 7. A lone round gains by keeping near.
_ONE_ROUND = _rounds([8], [32], search_side=32, ridge=0.7, flat=1.5, doubling=24)
_ONE_COARSE_ROUND = _rounds([8], [40], search_side=24, ridge=0.85, flat=1.5, doubling=24)
_TWO_ROUNDS = _rounds([7, 7], [32, 32], search_side=24, ridge=1.0, keep=0.8, calm=0.05)
_THREE_ROUNDS = _rounds([6, 8, 8], [32] * 3, search_side=32, ridge=1.13, keep=0.78, calm=0.12)
_FOUR_ROUNDS = _rounds([5, 7, 8, 8], [32, 32, 32, 48], search_side=48, ridge=1.1, keep=0.82, flat=1.2)
_FIVE_ROUNDS = _rounds([6, 6, 7, 7, 8], [32] * 5, search_side=40, ridge=1.15, keep=0.82, calm=0.05)
_FIVE_LARGER_ROUNDS = _rounds([5, 6, 7, 8, 9], [32, 32, 32, 40, 48], search_side=48, ridge=1.15, keep=0.82)
# Real pictures are softer than those of the test sets. Larger patches suit them, and fewer columns tell them apart.
_REAL_ROUNDS = _rounds([8, 10, 12], [32] * 3, search_side=32, ridge=1.15, keep=0.8, calm=0.15, column_step=4)
_REAL_COARSE_ROUNDS = _rounds([8, 8], [32, 32], search_side=32, ridge=1.1, keep=0.8)
_TEN_SIZES = [32] * 4 + [48] * 3 + [64] * 3
_TEN_ROUNDS = _rounds(
    [4, 4, 5, 5, 6, 6, 7, 7, 8, 9], _TEN_SIZES, search_side=56, ridge=1.3, keep=0.98, flat=0.5, fall=0.4
)
_TEN_LARGER_ROUNDS = _rounds(
    [4, 5, 5, 6, 7, 7, 8, 9, 10, 12], _TEN_SIZES, search_side=56, ridge=1.2, keep=0.94, flat=0.5, fall=0.2
)
_SIX_ROUNDS = _rounds([4, 5, 5, 6, 7, 8], [32] * 3 + [48] * 3, search_side=40, ridge=1.3, keep=0.95, flat=0.5, fall=0.3)


def _for_real_noise(recipe: Recipe) -> Recipe:
    """The polish knows cameras and microscopes only from simulation, and on real ones it corrects too much."""
    return recipe._replace(trust=0.5, only_real=True)


def _tracks(rounds: tuple[Round, ...], spacing: int, reach: int) -> Recipe:
    tracked = tuple(each._replace(reach=reach, favour=0.35) for each in rounds)
    return Recipe(math.inf, spacing, tracked, shortened(tracked), way="tracks")


def _cubes(rounds: tuple[Round, ...], spacing: int, reach: int, favour: float = 1) -> Recipe:
    deep = tuple(each._replace(reach=reach, depth=4, favour=favour) for each in rounds)
    return Recipe(math.inf, spacing, deep, shortened(deep), way="cubes")


def shortened(rounds: tuple[Round, ...]) -> tuple[Round, ...]:
    """The middle round and the last."""
    return (rounds[(len(rounds) - 1) // 2], rounds[-1]) if len(rounds) > 2 else rounds


# Learning goes on only while it pays: three iterations on most photos, and all twelve on text or line art.
_FLAT_GUIDE = Settings(
    iterations=12,
    tolerance=0.02,
    budget=1.06,
    update="power",
    init="builtin",
    training_patches=10_000,
    fresh_patches=True,
    inertia=500,
)
_CUBIC: dict[str, Any] = {"patch_size": 6, "patch_depth": 6, "atoms": 342}
_CUBIC_GUIDE = replace(
    _FLAT_GUIDE, **_CUBIC, init="dct", inertia=0, budget=0.97, least_weight=2.8, iterations=8, tolerance=0.002
)
_GUIDE = replace(_FLAT_GUIDE, cubic=_CUBIC_GUIDE)
PRESETS = {
    "classic": Settings(
        recipes=(Recipe(math.inf), Recipe(math.inf, 3, way="cubes")),
        cubic=Settings(**_CUBIC, budget=1.03, training_patches=30_000),
    ),
    "fast": replace(
        _GUIDE,
        budget=1.13,
        cubic=replace(_CUBIC_GUIDE, iterations=2, training_patches=4000, least_weight=3.3),
        recipes=(
            Recipe(35, 5, _ONE_ROUND, _ONE_COARSE_ROUND, 1.0),
            Recipe(math.inf, 5, _rounds([7], [48], 56, ridge=0.65, flat=1.5), _ONE_COARSE_ROUND, 1.0),
            _cubes(_rounds([4], [32], 8, ridge=0.6, flat=1), 13, reach=3),
            _tracks(_rounds([8, 8], [16, 16], 8, ridge=0.8, keep=0.82, flat=1), 13, reach=4),
        ),
    ),
    "balanced": replace(
        _GUIDE,
        budget=1.07,
        filling_steps=24,
        recipes=(
            _for_real_noise(Recipe(math.inf, 7, _REAL_ROUNDS, _REAL_COARSE_ROUNDS, 0.5, views=1)),
            Recipe(7, 7, _FIVE_ROUNDS, _TWO_ROUNDS, 0.5, views=1),  # the polish adds little under faint noise
            Recipe(45, 7, _THREE_ROUNDS, _TWO_ROUNDS, 0.5, views=1),
            Recipe(80, 5, _FOUR_ROUNDS, _TWO_ROUNDS, 0.65, views=1),
            Recipe(math.inf, 5, _FIVE_LARGER_ROUNDS, _TWO_ROUNDS, 0.75, views=1),  # skies and dark frames too
            _cubes(_rounds([4] * 4, [48] * 4, 8, ridge=1.0, keep=0.8, flat=1), 13, reach=5, favour=0.7),
            _tracks(_rounds([6, 6, 7, 7, 8, 8], [32] * 6, 8, ridge=1.05, keep=0.88, flat=1), 13, reach=9),
        ),
    ),
    "best": replace(
        _GUIDE,
        budget=1.1,
        cubic=replace(_CUBIC_GUIDE, iterations=16, tolerance=0),
        filling_steps=48,
        recipes=(
            _for_real_noise(Recipe(math.inf, 3, _TEN_LARGER_ROUNDS, _SIX_ROUNDS, 0.55, views=1)),
            Recipe(70, 3, _TEN_ROUNDS, _SIX_ROUNDS, 0.5, views=4),
            Recipe(math.inf, 3, _TEN_LARGER_ROUNDS, _SIX_ROUNDS, 0.55, views=4),
            _cubes(_rounds([4] * 8, [80] * 8, 8, ridge=1.1, keep=0.9, flat=0.5, fall=0.2), 5, reach=7),
            _tracks(_rounds([5, 5, 6, 6, 7, 7, 8, 9], [40] * 8, 8, ridge=1.15, keep=0.92, flat=0.5, fall=0.2), 5, 11),
        ),
    ),
}
_FILLING_ROUND = _rounds([8], [48], search_side=40, ridge=0.7, flat=1.5, doubling=40)
FILLING = replace(_FLAT_GUIDE, budget=0.8, recipes=(Recipe(math.inf, 3, _FILLING_ROUND),))
"""How a picture is denoised in each step of filling its holes."""
DEFAULT_PRESET = "balanced"
_LONGEST_CUBIC = 512  # voxels in a patch


def settings_for(preset: str = DEFAULT_PRESET, **options: Any) -> Settings:
    """The preset, with every option that is not None in place of its own value."""
    check_choice("preset", preset, PRESETS)
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    flat = PRESETS[preset]
    cubic = flat.cubic and replace(flat.cubic, **given)
    if cubic:  # a wide patch is made shallower, so that its work stays in bounds
        cubic = replace(cubic, patch_depth=min(cubic.patch_depth, max(_LONGEST_CUBIC // cubic.patch_size**2, 2)))
    return replace(flat, **given, cubic=cubic)


def _plain(value: Any) -> Any:
    """A small numpy integer would overflow in later arithmetic."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value
