"""Fit the regressor's networks to simulated examples, with PyTorch."""

from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from ksvd_denoise.noise.estimate.regressor import plain_reading

from .examples import Examples
from .exposures import KINDS, camera, clean, shot, white

FITTED = -8  # the feature that holds the log of the shot fit's sigma over the reference, times its belief
NETWORKS = 4
HIDDEN = (64, 48)
BATCH = 256
JITTER = 0.2  # of whitened features: real pictures differ from simulated ones in small ways
LEAST_LEVEL = 0.3  # an 8-bit file's rounding


def targets_of(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """What the networks should answer, and how much each answer matters."""
    is_a = {kind: examples.kind == index for index, kind in enumerate(KINDS)}
    levels = examples.levels.copy()
    # Uneven noise is best removed at more than its mean level.
    levels[is_a[camera], 1:] *= np.sqrt(examples.unevenness[is_a[camera]].clip(1, 6))
    is_white = is_a[white] | (is_a[shot] & (levels[:, 3] < 1.25 * levels[:, 1]))
    logs = np.log(levels.clip(LEAST_LEVEL) / examples.reference[:, None]).clip(-8, 8)
    # A few bright stars hold most of a sky's noise, but removing that much would wipe out the faint ones.
    plain, fitted = plain_reading(examples.features), examples.features[:, FITTED]
    ceiling = np.where(fitted == 0, plain, np.maximum(plain, fitted)) + 0.05
    logs -= (is_a[shot] * (logs[:, 1] - ceiling).clip(0))[:, None]
    targets = np.column_stack([logs, logs[:, 1] - plain, is_a[clean], is_white])

    matters = np.where(is_a[clean], 0.5, np.minimum(levels[:, 1] / 3, 1))
    weights = matters[:, None] * [0.3, 1, 0.6, 0.4, 3, 0.2, 0.15]
    weights[~is_white, -3] = 0
    return targets, weights


def fit(examples: Examples, steps: int, seed: int) -> list[np.ndarray]:
    """The layers, in the form that `ksvd_denoise.noise.regressor` reads."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    mean, whitening = _whitening(examples.features)
    inputs, targets, weights = (
        torch.tensor(array, dtype=torch.float32)
        for array in ((examples.features - mean) @ whitening, *targets_of(examples))
    )
    sizes = (inputs.shape[1], *HIDDEN, targets.shape[1])
    layers = [
        (torch.randn(NETWORKS, before + 1, after) * 0.5 / before**0.5).requires_grad_()
        for before, after in pairwise(sizes)
    ]
    optimiser = torch.optim.AdamW(layers, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.004, total_steps=steps, pct_start=0.03)
    jitters = JITTER * torch.randn(64 * BATCH, inputs.shape[1])  # drawing them anew would take most of the time
    for _ in range(steps):
        batch, start = torch.randint(len(inputs), (BATCH,)), torch.randint(len(jitters) - BATCH, ())
        answers = _answers(layers, inputs[batch] + jitters[start : start + BATCH])
        optimiser.zero_grad()
        (_losses(answers, targets[batch]) * weights[batch]).mean().backward()
        optimiser.step()
        schedule.step()

    first, *others = (layer.detach().numpy() for layer in layers)
    folded = whitening @ first[:, :-1]
    return [np.concatenate([folded, first[:, -1:] - mean[None] @ folded], axis=1, dtype=np.float32), *others]


def _whitening(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(np.cov(features.T))
    return features.mean(axis=0, dtype=np.float64), axes / np.sqrt(variances + 0.02) @ axes.T


def _answers(layers: list[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    values = inputs.expand(NETWORKS, -1, -1)
    for layer in layers:
        values = torch.baddbmm(layer[:, -1:], values, layer[:, :-1])
        values = values if layer is layers[-1] else functional.silu(values)
    return values


def _losses(answers: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Nearly the absolute error of each log level, so that a doubtful picture gets its likelier reading."""
    targets = targets.expand_as(answers)
    levels = functional.smooth_l1_loss(answers[..., :-2], targets[..., :-2], reduction="none", beta=0.03)
    kinds = functional.binary_cross_entropy_with_logits(answers[..., -2:], targets[..., -2:], reduction="none")
    return torch.cat([levels, kinds], dim=-1)
