"""How often a run with no options makes a picture worse."""

import numpy as np

from ksvd_denoise import denoise
from training.noise import scenes
from training.noise.examples import draw_shape
from training.noise.exposures import KINDS, Pair, draw_pair

from .protocol import Options, main, print_table

PICTURES = 1200
SEED = 1000  # training uses 0


def change_in_decibels(pair: Pair) -> tuple[float, bool]:
    """The gain, and whether the picture was clean; if so, the PSNR against itself."""
    result = denoise(pair.first, channel_axis=-1, valid=pair.valid)
    where = np.s_[:] if pair.valid is None else pair.valid

    def error(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.mean((one[where].astype(np.float64) - other[where]) ** 2))

    noise = error(pair.first, pair.second) / 2
    if noise == 0:
        return 10 * np.log10(255**2 / max(error(result, pair.first), 1e-9)), True
    if pair.truth is None:  # the second exposure is the truth plus noise that the result knows nothing of
        return 10 * np.log10(noise / max(error(result, pair.second) - noise, 1e-9)), False
    return 10 * np.log10(error(pair.first, pair.truth) / max(error(result, pair.truth), 1e-9)), False


def harm(options: Options) -> None:
    """Simulated pictures that come out worse

    Harmed is more than 1 dB further from the truth than the input, or below 40 dB for a clean one. Scenes and noise
    are of every kind that training simulates, with other seeds, and with photos that the network has not seen.
    """
    names = [*options.names("cbsd12"), *(f"training/{name}.webp" for name in scenes.HELD_OUT)]
    scenes.use_photos([options.load(name) for name in names])
    found: dict[str, list[tuple[float, bool]]] = {kind.__name__: [] for kind in KINDS}
    for number in range(options.count(PICTURES)):
        rng = np.random.default_rng([SEED, number])
        kind = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
        height, width = (max(side + side % 2, 6) for side in draw_shape(rng))
        pair = draw_pair(rng, (height, width), kind)
        if pair.valid is None or pair.valid.any():
            found[kind.__name__].append(change_in_decibels(pair))

    def row(name: str, changes: list[tuple[float, bool]]) -> list[object]:
        harmed = sum(change < (40 if is_clean else -1) for change, is_clean in changes)
        gains = [change for change, is_clean in changes if not is_clean]
        return [name, len(changes), f"{harmed} ({harmed / len(changes):.1%})", float(np.median(gains)) if gains else ""]

    rows = [row(name, changes) for name, changes in found.items() if changes]
    everything = [change for changes in found.values() for change in changes]
    print_table(["noise", "pictures", "harmed", "median gain, dB"], [*rows, row("all", everything)])


if __name__ == "__main__":
    main(harm)
