"""Fit the polish's weights to examples, with PyTorch."""

import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from ksvd_denoise.restore.polish.layers import GATES, N_BLOCKS, N_LAYERS, layers_for

from .examples import SMALL_ERROR, Example
from .symmetry import leaders, turned

_BATCH, _CROP = 12, 64
_RATE = 0.002
_TIED_SHARE = 0.5  # of the steps. Free weights learn more slowly, but can learn more.
_MOST_HELD_OUT = 100
_LAST = N_LAYERS - 1
Weights = dict[str, torch.Tensor]


def correct(weights: Weights, inputs: torch.Tensor) -> torch.Tensor:
    """From (pictures, planes x 2, rows, columns) to (pictures, planes, rows, columns)."""

    def convolve(number: int, values: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        kernel = weights[str(number)].view(-1, 3, 3, values.shape[1]).permute(0, 3, 1, 2)
        return functional.conv2d(values, kernel, bias, padding=1)

    trunk = convolve(0, functional.pixel_unshuffle(inputs, 2).contiguous(memory_format=torch.channels_last))
    for block, bias in enumerate(weights["biases"]):
        responses, gates = convolve(2 * block + 1, trunk, functional.pad(bias, (GATES, 0))).chunk(2, 1)
        trunk = trunk + convolve(2 * block + 2, responses * functional.hardtanh(gates))
    return functional.pixel_shuffle(convolve(_LAST, trunk).float(), 2)


def fit(examples: list[Example], n_steps: int, seed: int, path: Path, grey: Path | None = None) -> None:
    """To examples of one number of planes, saving now and then. Given `grey` weights, it starts with those for luma."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rng, started = np.random.default_rng(seed), time.monotonic()
    layers = layers_for(len(examples[0].sheets))
    ties = {str(number): leaders(*layer, number == 0, number == _LAST) for number, layer in enumerate(layers)}
    ties["biases"] = np.arange(N_BLOCKS * GATES).reshape(N_BLOCKS, GATES) // 8 * 8
    tied = {name: torch.from_numpy(each) for name, each in ties.items()}
    weights = {name: _first_weights(name, each.shape).take(each).requires_grad_() for name, each in tied.items()}
    rate, n_tied = (_RATE / 2, 0) if grey else (_RATE, _TIED_SHARE * n_steps)
    if grey:
        _take_for_luma(weights, grey)
    *hidden, last, biases = weights.values()
    optimisers = [
        torch.optim.Muon(hidden, rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([{"params": [last], "lr": rate / 6}, {"params": [biases]}], rate, betas=(0.9, 0.99)),
    ]
    schedules = [LambdaLR(each, lambda step: min((step + 1) / 30, 1 - step / n_steps)) for each in optimisers]

    n_held_out = min(_MOST_HELD_OUT, len(examples) // 10)
    held_out = torch.from_numpy(np.stack([_crop(rng, each.sheets) for each in 3 * examples[:n_held_out]]))
    for step in range(1, n_steps + 1):
        chosen = [examples[at] for at in rng.integers(n_held_out, len(examples), size=_BATCH)]
        batch = torch.from_numpy(np.stack([_crop(rng, each.sheets) for each in chosen]))
        # A crop whose noise was badly misread would drown the others.
        importance = torch.minimum(torch.tensor([each.weight for each in chosen]), 2 / (_energies(batch) + SMALL_ERROR))
        (_errors(weights, batch) * importance).mean().backward()
        for name, each in weights.items() if step <= n_tied else ():
            sums = torch.zeros(each.numel()).index_add_(0, tied[name].flatten(), each.grad.flatten())
            each.data, each.grad = each.data.take(tied[name]), sums.take(tied[name]) / 8
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % 1000 == 0 or step == n_steps:
            with torch.no_grad():
                gains = 10 * (_energies(held_out) / _errors(weights, held_out)).log10()
            print(f"step {step}, {time.monotonic() - started:.0f} s: median held-out gain {gains.median():.3f} dB")
            np.savez(path, **{name: each.detach().numpy().astype(np.float16) for name, each in weights.items()})


def _energies(batch: torch.Tensor) -> torch.Tensor:
    return batch[:, :, 2].square().mean((2, 3)).sum(1)


def _errors(weights: Weights, batch: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        corrections = correct(weights, batch[:, :, :2].flatten(1, 2))
    has_noise = batch[:, :, 1].abs().amax((2, 3), keepdim=True) > 0
    return ((corrections - batch[:, :, 2]) * has_noise).square().mean((2, 3)).sum(1)


def _first_weights(name: str, shape: torch.Size) -> torch.Tensor:
    """The layers that add to a result start small, so that the whole starts by changing little."""
    if name == "biases":
        return torch.zeros(shape)
    gain = {0: 1.5, _LAST: 0.015}.get(int(name), 1.0 if int(name) % 2 else 0.3)
    return torch.randn(shape) * gain / shape[1] ** 0.5


@torch.no_grad()
def _take_for_luma(weights: Weights, grey: Path) -> None:
    for name, stored in np.load(grey).items():
        target, source = weights[name], torch.from_numpy(stored)
        if name == "0":
            target, source = target.mul_(0.1).view(len(target), 9, -1), source.view(len(source), 9, -1)
        target[: len(source), ..., : source.shape[-1]] = source


def _crop(rng: np.random.Generator, sheets: np.ndarray) -> np.ndarray:
    """Turned, and with the sign of its chromas changed, at random."""
    top, left = rng.integers(np.subtract(sheets.shape[2:], _CROP - 1))
    crop = turned(sheets[..., top : top + _CROP, left : left + _CROP], int(rng.integers(8))).astype(np.float32)
    crop[1:] *= np.float32(rng.choice([-1, 1]))
    return crop
