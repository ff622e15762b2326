"""Fit the network's weights to simulated examples, with PyTorch."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from ksvd_denoise.noise.estimate import network
from ksvd_denoise.noise.estimate.network import HEADS, LEAST_SHARE, Network, Operations
from ksvd_denoise.noise.estimate.spectra import N_STATISTICS, TYPICAL

from .examples import Examples

WIDTH, FIRST_HIDDEN, HIDDEN = 80, 160, 128
BATCH = 64
RATE = 0.007
JITTER = 0.06  # of an input's deviation: real pictures differ from simulated ones in small ways
# Noise that is left in can be removed later, and detail cannot be brought back. So a level that is far too high costs
# extra: more in grey than in colour, and more in a thumbnail, since they give less to go by.
FAR_TOO_HIGH, EXTRA_COST, EXTRA_COST_IN_GREY, EXTRA_COST_IN_A_THUMBNAIL = 0.45, 0.3, 1.2, 6.0
IMPORTANCE = torch.tensor([2.4, 1.2, 0.5] + [0.9, 0.5, 0.3] * 2 + [0.3, 0.1, 0.1])
IS_RISE = torch.tensor([False, True, True] * 3 + [False] * 3)
TORCH = Operations(torch.matmul, torch.tanh, torch.exp, functional.silu, lambda x: x.softmax(-1), torch.cat)


def fit(examples: Examples, epochs: int, seed: int, save: Callable[[dict[str, np.ndarray]], None]) -> None:
    """`save` gets the weights after each epoch, in the form that `network.trained_network` reads."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    data = Examples(*map(torch.from_numpy, examples))
    seen = data.inputs[:3000][data.weights[:3000] > 0].float()
    mean, deviation = seen.mean(0), seen.std(0) + 0.02
    model = Network(_first_weights(len(mean)), TORCH)
    held_out, n_steps = len(data.inputs) // 40, epochs * (len(data.inputs) // BATCH + 1)
    hidden = [weights for name, weights in model.weights.items() if not name.endswith(("last", "say", "apart"))]
    others = [weights for weights in model.weights.values() if not any(weights is each for each in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, RATE, weight_decay=0.02, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE / 2, betas=(0.9, 0.98), weight_decay=0),
    ]
    schedules = [LambdaLR(each, lambda step: min(step / 50, 1 - step / n_steps)) for each in optimisers]
    jitters = JITTER * torch.randn(20 * BATCH, *data.inputs.shape[1:])  # drawing them anew would take long

    def losses(chosen: torch.Tensor, jitter: torch.Tensor | float) -> torch.Tensor:
        batch = Examples(*(field[chosen] for field in data))
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            answers = _answers(model, (batch.inputs - mean) / deviation + jitter, batch)
        return _losses(answers.float(), batch)

    for epoch in range(epochs):
        for chosen in (held_out + torch.randperm(len(data.inputs) - held_out)).split(BATCH):
            losses(chosen, jitters[torch.randint(19 * BATCH, ()) :][: len(chosen)]).sum().backward()
            torch.nn.utils.clip_grad_norm_(model.weights.values(), 0.5)
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
        with torch.no_grad():
            print(
                f"epoch {epoch + 1}: held-out losses {losses(torch.arange(held_out), 0).numpy().round(4)}", flush=True
            )
            first = model.weights["first"][:-1] / deviation[:, None]
            folded = {**model.weights, "first": torch.cat([first, model.weights["first"][-1:] - mean @ first])}
            save({name: weights.detach().numpy() for name, weights in folded.items()})


def _first_weights(n_inputs: int) -> dict[str, torch.Tensor]:
    shapes = {"first": (n_inputs, FIRST_HIDDEN, 1), "second": (FIRST_HIDDEN, WIDTH, 1), "near_say": (WIDTH, HEADS, 0.2)}
    shapes["last"] = WIDTH, network.IS_WHITE + 1, 0.1
    for block in ("near", "like", "again"):
        shapes |= {f"{block}_in": (2 * WIDTH, HIDDEN, 1), f"{block}_out": (HIDDEN, WIDTH, 0.5)}
        shapes[f"{block}_value"] = WIDTH, WIDTH, 1
    apart = {}
    for block in ("like", "again"):
        shapes |= {f"{block}_{name}": (WIDTH, WIDTH, 0.5) for name in ("query", "key")}
        apart[f"{block}_apart"] = torch.tensor([0.0, 2, 6, 14]).reshape(HEADS, 1, 1)
    weights = {
        name: torch.randn(rows + 1, columns) * gain / rows**0.5 for name, (rows, columns, gain) in shapes.items()
    }
    return {name: each.requires_grad_() for name, each in (weights | apart).items()}


def _answers(model: Network, inputs: torch.Tensor, batch: Examples) -> torch.Tensor:
    states, brightness = model.embed(inputs), batch.inputs[..., -1].float()
    shares = batch.weights.flatten(1)
    # A large picture's context is only a sample, which may miss the place in question.
    shares = shares * (torch.rand(shares.shape) > torch.rand(len(shares), 1) ** 3 * 0.9) + 1e-4 * shares
    context = states.flatten(1, 2), brightness.flatten(1), (shares + 1e-20).log()
    return model.answer(states, brightness, batch.weights, context)


def _losses(answers: torch.Tensor, batch: Examples) -> torch.Tensor:
    """Of the cells' levels, the picture's white level, and its kind.

    They are nearly absolute errors, so that a doubtful cell gets its likelier reading and not a mean of two.
    """
    weights = batch.weights / batch.weights.sum((1, 2), keepdim=True).clamp(min=0.05) ** 0.85
    wanted, importance = _wanted(batch)
    errors = answers[..., : network.WHITE_LEVEL] - wanted
    extra = EXTRA_COST + EXTRA_COST_IN_GREY * batch.levels[..., 3:4].isnan()
    extra = extra + EXTRA_COST_IN_A_THUMBNAIL / (1 + batch.weights.sum((1, 2), keepdim=True)[..., None])
    costs = (_absolute(errors, 0.08) + extra * ~IS_RISE * (errors - FAR_TOO_HIGH).relu()) * importance
    levels = (costs.sum(-1) * weights).sum() / weights.sum() / 4

    is_white = batch.white[:, 0, 0].isfinite()
    says = (answers[..., network.WHITE_SAY] + (batch.weights + 1e-20).log()).flatten(1).softmax(1)
    misses = ((answers[..., network.WHITE_LEVEL] - batch.white.nan_to_num()).flatten(1) * says).sum(1)
    odds = (answers[..., network.IS_WHITE] * batch.weights).sum((1, 2)) / batch.weights.sum((1, 2))
    kind = functional.binary_cross_entropy_with_logits(odds, is_white.float())
    return torch.stack([levels, (_absolute(misses, 0.02) * is_white).mean() * 2, 0.25 * kind])


def _wanted(batch: Examples) -> tuple[torch.Tensor, torch.Tensor]:
    """The right answers, and how much each matters. A rise matters only where there is noise."""
    shares = batch.levels.nan_to_num()
    by_plane = shares[..., network.LEVELS].unflatten(-1, (3, 3))
    amplitudes = batch.inputs[..., TYPICAL.start :: N_STATISTICS][..., :9].float().unflatten(-1, (3, 3))
    logs = (by_plane + 1e-4).log() + amplitudes
    rises = functional.pad((logs - logs[..., :1]).clamp(-1, 3).flatten(-2), (0, 3))
    noisy = functional.pad((by_plane[..., :1] / 0.15).clamp(max=1).expand_as(by_plane).flatten(-2), (0, 3))
    importance = IMPORTANCE * batch.levels.isfinite() * torch.where(IS_RISE, noisy, 1)
    return torch.where(IS_RISE, rises, (shares + LEAST_SHARE).log()), importance


def _absolute(errors: torch.Tensor, rounding: float) -> torch.Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=rounding)
