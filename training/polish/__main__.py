"""Denoise simulated pictures, fit the polish to what is left, and write its weights into the package."""

import argparse
import pickle
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ksvd_denoise.restore.polish.layers import N_PLANES, weights_of

from .examples import Example, simulate, simulate_colour
from .fitting import fit

_PICTURES, _COLOUR_PICTURES = 6400, 1800
_STEPS = {"grey": 50_000, "camera": 60_000, "colour": 30_000}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.polish", description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the pictures and the steps, for a trial")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keep the simulation in this file, or reuse it")
    parser.add_argument("--output", type=Path, default=weights_of("grey").parent, help="a folder")
    options = parser.parse_args()

    if options.cache and options.cache.exists():
        mixed, colour = pickle.loads(options.cache.read_bytes())
    else:
        mixed = _simulated(partial(simulate, options.seed), round(options.share * _PICTURES))
        colour = _simulated(partial(simulate_colour, options.seed), round(options.share * _COLOUR_PICTURES))
        if options.cache:
            options.cache.write_bytes(pickle.dumps((mixed, colour)))
    sets = {"grey": mixed, "camera": mixed, "colour": colour + [each for each in mixed if each.kind == "colour"]}
    paths = {name: options.output / weights_of(name).name for name in sets}
    for name, examples in sets.items():
        own = [each for each in examples if len(each.sheets) == N_PLANES[name]]
        grey = paths["grey"] if name == "colour" else None
        fit(own, round(options.share * _STEPS[name]), options.seed, paths[name], grey)
        print(f"Fitted to {len(own)} pictures: {paths[name]}")


def _simulated(make: Callable[[int], Example | None], count: int) -> list[Example]:
    with ProcessPoolExecutor() as pool:
        return list(filter(None, pool.map(make, range(count), chunksize=20)))


if __name__ == "__main__":
    main()
