"""Simulate noisy pictures, fit the noise network to them, and write its weights into the package."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ksvd_denoise.noise.estimate.network import WEIGHTS

from .dataset import load_or_simulate
from .fitting import fit


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.noise", description=__doc__)
    parser.add_argument("--pictures", type=int, default=64_000)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keep the simulation here, and reuse what is here")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        examples = load_or_simulate(options.pictures, options.seed, options.cache or Path(scratch))
    fit(examples, options.epochs, options.seed, lambda weights: np.savez(options.output, **weights))
    print(f"Fitted to {len(examples.inputs)} pictures: {options.output}")


if __name__ == "__main__":
    main()
