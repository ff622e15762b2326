"""Denoise simulated pictures, fit the polish to what is left, and write its weights into the package."""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from ksvd_denoise.restore.polish.layers import WEIGHTS

from .examples import simulate
from .fitting import fit

_STEPS = {1: 50_000, 3: 60_000}  # by the number of planes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.polish", description=__doc__)
    parser.add_argument("--pictures", type=int, default=6400)
    parser.add_argument("--steps", type=int, help="for each of the two networks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keep the simulation in this file, or reuse it")
    parser.add_argument("--output", type=Path, default=WEIGHTS[1].parent, help="a folder")
    options = parser.parse_args()

    if options.cache and options.cache.exists():
        examples = pickle.loads(options.cache.read_bytes())
    else:
        with ProcessPoolExecutor() as pool:
            found = pool.map(partial(simulate, options.seed), range(options.pictures), chunksize=20)
            examples = list(filter(None, found))
        if options.cache:
            options.cache.write_bytes(pickle.dumps(examples))
    for n_planes, n_steps in _STEPS.items():
        own, path = [each for each in examples if len(each.sheets) == n_planes], options.output / WEIGHTS[n_planes].name
        fit(own, options.steps or n_steps, options.seed, lambda weights, path=path: np.savez(path, **weights))
        print(f"Fitted to {len(own)} pictures: {path}")


if __name__ == "__main__":
    main()
