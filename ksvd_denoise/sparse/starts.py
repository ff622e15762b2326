"""Dictionaries to start learning from."""

import math

import numpy as np


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """The rows scaled to unit norm. Zero rows stay zero."""
    norms = row_norms(rows)[:, None]
    return (rows / np.where(norms > 0, norms, 1)).astype(rows.dtype)


def row_norms(rows: np.ndarray) -> np.ndarray:
    if rows.dtype == np.float64:  # whose squares may overflow
        return np.hypot.reduce(rows, axis=1, initial=0.0)
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))


def overcomplete_dct(side: int, n_atoms: int, depth: int = 1) -> np.ndarray:
    """Separable cosines for patches of depth x side x side: the `n_atoms` lowest of a grid of frequencies."""
    n_deep = min(depth, math.ceil(n_atoms ** (1 / 3)))
    n_waves = math.isqrt((n_atoms - 1) // n_deep) + 1
    across, deep = _waves(side, n_waves), _waves(depth, n_deep)
    frequencies = np.add.outer(np.arange(n_deep), np.add.outer(np.arange(n_waves), np.arange(n_waves))).ravel()
    lowest = np.argsort(frequencies, kind="stable")[:n_atoms]
    return unit_rows(np.kron(deep, np.kron(across, across))[lowest].astype(np.float32))


def _waves(length: int, count: int) -> np.ndarray:
    # Fewer waves than pixels are the lowest of the plain DCT; more are spaced more closely.
    positions = np.arange(length) + (0.5 if count <= length else 0)
    waves = np.cos(np.outer(np.arange(count), positions) * np.pi / max(count, length))
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    return waves


def completed(signals: np.ndarray) -> np.ndarray:
    """With the mean of each signal's other entries where it is NaN, so that it can serve as an atom."""
    missing = np.isnan(signals)
    if not missing.any():
        return signals
    means = np.nansum(signals, axis=1, keepdims=True) / np.maximum((~missing).sum(axis=1, keepdims=True), 1)
    return np.where(missing, means, signals).astype(signals.dtype)


def random_signals(signals: np.ndarray, n_atoms: int, rng: np.random.Generator) -> np.ndarray:
    """Non-zero signals drawn without replacement, and random directions where there are too few."""
    usable = np.flatnonzero(signals.any(axis=1))
    drawn = signals[rng.choice(usable, min(n_atoms, len(usable)), replace=False)]
    extra = rng.standard_normal((n_atoms - len(drawn), signals.shape[1]))
    return np.concatenate([drawn, extra.astype(signals.dtype)])
