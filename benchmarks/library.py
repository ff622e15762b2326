"""`sparse_code` and `learn_dictionary` beside SPAMS and scikit-learn, in float32."""

from itertools import product

import numpy as np
import spams
from skimage.data import camera
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from sklearn.feature_extraction.image import extract_patches_2d

from ksvd_denoise import learn_dictionary, sparse_code
from ksvd_denoise.compute.cores import usable_cores
from ksvd_denoise.estimator import KSVD
from ksvd_denoise.sparse.starts import unit_rows

from .protocol import Options, main, print_table, side_by_side

N_SIGNALS = 10_000


def patches(side: int, count: int) -> np.ndarray:
    """Centred patches of a photo, scaled to unit variance overall."""
    signals = extract_patches_2d(camera(), (side, side), max_patches=count, random_state=0).reshape(count, -1)
    signals = signals - signals.mean(axis=1, keepdims=True)
    return (signals / signals.std()).astype(np.float32)


def rms(residual: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(residual))))


def coding(options: Options) -> None:
    """`sparse_code`.

    10,000 random signals on random atoms. The residuals are those of ours, SPAMS and scikit-learn.
    """

    def row(length: int, n_atoms: int, sparsity: int) -> list[object]:
        generator = np.random.default_rng(0)
        atoms = unit_rows(generator.standard_normal((n_atoms, length), np.float32))
        signals = generator.standard_normal((options.count(N_SIGNALS), length), np.float32)
        calls = {
            "ours": lambda: sparse_code(signals, atoms, sparsity=sparsity),
            "SPAMS": lambda: (
                spams.omp(signals.T, atoms.T, L=sparsity, eps=0.0, lambda1=0.0, numThreads=usable_cores()).T
            ),
            "scikit-learn": lambda: sparse_encode(
                signals, atoms, algorithm="omp", n_nonzero_coefs=sparsity, n_jobs=usable_cores()
            ),
        }
        ours, *theirs = side_by_side(calls, options.rounds).values()
        residuals = ", ".join(f"{rms(signals - timing.result @ atoms):.3f}" for timing in (ours, *theirs))
        leads = [f"{timing.over(ours):.1f}x" for timing in theirs]
        return [length, n_atoms, sparsity, f"{1000 * ours.seconds:.1f}", *leads, residuals]

    print_table(
        ["length", "atoms", "sparsity", "ours, ms", "lead over SPAMS", "over scikit-learn", "residual RMS"],
        (row(*size, sparsity) for size, sparsity in product([(64, 256), (400, 800)], [4, 16])),
    )


def learning(options: Options) -> None:
    """`learn_dictionary`.

    128 atoms from 10,000 patches of 8x8. `MiniBatchDictionaryLearning` runs until it stops itself, and ours for as
    many iterations as it needs to reach that error. Each dictionary is judged by OMP with 5 atoms a patch, which is
    our objective and not theirs.
    """
    signals, n_atoms, sparsity = patches(8, options.count(N_SIGNALS)), options.count(128), 5

    def error(atoms: np.ndarray) -> float:
        return rms(signals - sparse_code(signals, atoms, sparsity=sparsity) @ atoms)

    def theirs() -> np.ndarray:
        return MiniBatchDictionaryLearning(n_atoms, random_state=0).fit(signals).components_

    def ours(iterations: int) -> np.ndarray:
        return learn_dictionary(signals, n_atoms, sparsity=sparsity, iterations=iterations, tolerance=0).atoms

    target, errors = error(theirs()), []
    learn_dictionary(
        signals, n_atoms, sparsity=sparsity, tolerance=0, callback=lambda state: errors.append(error(state.atoms))
    )
    needed = next(number for number, reached in enumerate(errors, 1) if reached <= target)
    calls = {"scikit-learn": theirs, f"ours, {needed} iterations": lambda: ours(needed)}
    timings = side_by_side(calls, options.slow_rounds, warm=False)
    rows = [[name, f"{error(timing.result):.4f}", f"{timing.seconds:.3f}"] for name, timing in timings.items()]
    print_table(["method", "residual RMS", "seconds"], rows)


def estimator(options: Options) -> None:
    """The scikit-learn transformer, beside the functions that it calls.

    10 iterations for 128 atoms, and then the codes, with 5 atoms a patch.
    """
    n_atoms, settings = options.count(128), {"sparsity": 5, "iterations": 10, "tolerance": 0}

    def row(count: int) -> list[object]:
        signals = patches(8, options.count(count))
        calls = {
            "KSVD": lambda: KSVD(n_atoms, sparsity=5, max_iter=10, tol=0, n_jobs=-1).fit_transform(signals),
            "functions": lambda: sparse_code(signals, learn_dictionary(signals, n_atoms, **settings).atoms, sparsity=5),
        }
        return [len(signals), *(f"{timing.seconds:.3f}" for timing in side_by_side(calls, options.rounds).values())]

    print_table(["signals", "`KSVD`, s", "the functions, s"], map(row, (1000, 100_000)))


if __name__ == "__main__":
    main(coding, learning, estimator)
