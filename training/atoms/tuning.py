"""Move atoms down the gradient of the error that is left once noisy patches are coded and averaged.

K-SVD fits each patch on its own. What counts in denoising is their average, as in Mairal, Bach and Ponce's task-driven
dictionary learning (2012). The pursuit chooses each patch's atoms, and the gradient flows through their coefficients.
"""

import numpy as np
import torch
from torch.nn import functional

from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.sparse.atoms import lay_out
from ksvd_denoise.sparse.coding import Goal, encode

from ..noise import scenes

_STEPS, _RATE = 2400, 0.003
_N_SCENES, _SCENE, _BATCH, _CROP, _RIM = 3000, (96, 96), 24, 32, 5  # few patches cover the rim of a crop
_SIDE = 8
_GOAL = Goal(sparsity=12, max_error=1.11 * _SIDE)
_SMALL_ERROR = 0.05  # squared, in sigmas


def tuned(start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The atoms, and how often each was used."""
    rng, atoms, usage = np.random.default_rng(0), torch.tensor(start, requires_grad=True), np.zeros(len(start))
    greys = [255 * scenes.grey_of(scenes.photo(rng, _SCENE))[..., 0] for _ in range(_N_SCENES)]
    optimiser = torch.optim.Adam([atoms], _RATE, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(2 - 2 * step / _STEPS, 1))
    for _ in range(_STEPS):
        clean = torch.from_numpy(np.stack([_crop(rng, greys) for _ in range(_BATCH)]))[:, None]
        result, chosen = _denoised(clean + torch.from_numpy(scenes.normal(rng, clean.shape)), _unit(atoms))
        errors = (result - clean)[..., _RIM:-_RIM, _RIM:-_RIM].square().mean((1, 2, 3))
        (errors + _SMALL_ERROR).log().mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        usage += np.bincount(chosen, minlength=len(start))
    return _unit(atoms).detach().numpy(), usage


def _unit(atoms: torch.Tensor) -> torch.Tensor:
    return functional.normalize(atoms - atoms.mean(1, keepdim=True))


def _crop(rng: np.random.Generator, greys: list[np.ndarray]) -> np.ndarray:
    """One that is not flat, in units of a random sigma."""
    while True:
        top, left = rng.integers(np.subtract(_SCENE, _CROP - 1))
        crop = greys[rng.integers(len(greys))][top : top + _CROP, left : left + _CROP] / scenes.log_uniform(rng, 10, 45)
        if crop.std() > 0.5:
            return crop - crop.mean()


def _denoised(noisy: torch.Tensor, atoms: torch.Tensor) -> tuple[torch.Tensor, np.ndarray]:
    """Also returns every atom that was chosen."""
    patches = functional.unfold(noisy, _SIDE).transpose(1, 2).reshape(-1, _SIDE**2)
    coded = patches.mean(1, keepdim=True).expand_as(patches)
    centred = patches - coded
    with Workers(1) as workers:
        codes = encode(centred.numpy(), lay_out(atoms.detach().numpy(), workers), _GOAL, workers)
    counts = np.bincount(codes.signals, minlength=len(patches))
    for count in np.unique(counts[counts > 0]):
        chosen = codes.chosen[counts[codes.signals] == count].reshape(-1, count).astype(np.int64)
        rows, own = torch.from_numpy(np.flatnonzero(counts == count)), functional.embedding(torch.tensor(chosen), atoms)
        weights = torch.linalg.solve(own @ own.transpose(1, 2), own @ centred[rows, :, None])
        coded = coded.index_add(0, rows, (weights * own).sum(1))
    sums, covers = (
        functional.fold(each.reshape(len(noisy), -1, _SIDE**2).transpose(1, 2), _CROP, _SIDE)
        for each in (coded, torch.ones_like(coded))
    )
    return sums / covers, codes.chosen
