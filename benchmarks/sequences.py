"""Volumes, time-lapses and video: quality, speed beside BM4D and V-BM3D, and growth."""

from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from ksvd_denoise import denoise
from ksvd_denoise.engine import tiles

from .inputs import grey, photo_6mp, scratch
from .peers import vapoursynth_bm3d
from .processes import cost
from .protocol import PRESETS, Options, data, main, noisy, print_table, psnr, side_by_side

NAMES = ("carphone", "tennis", "motorbike", "brainweb")


def load(options: Options, name: str) -> np.ndarray:
    stack = tifffile.imread(data(f"sequences/{name}.tif"))
    return stack[:8, :40, :40] if options.smoke and stack.ndim > 2 else stack


def one_by_one(stack: np.ndarray, sigma: float | None = None) -> np.ndarray:
    return denoise(stack, sigma, axes="IYXS"[: stack.ndim])


def quality(options: Options) -> None:
    """PSNR at sigma 25"""

    def row(name: str) -> list[object]:
        clean = load(options, name)
        image = noisy(clean, 25)
        results = [one_by_one(image, 25), *(denoise(image, 25, preset=each) for each in PRESETS), denoise(image)]
        return [name, *(psnr(clean, result) for result in results)]

    names = options.few([*NAMES, "tennis_cut", "carphone_rgb"])
    print_table(["", "one by one", *PRESETS, "balanced, with no sigma"], map(row, names))


def bm4d(options: Options) -> None:
    """`balanced` beside `bm4d` 4.2.5, both given the sigma"""
    import bm4d

    def row(name: str, sigma: int) -> list[object]:
        clean = load(options, name)
        image = noisy(clean, sigma)
        denoise(image, sigma)
        bm4d.bm4d(image[:12, :32, :32], sigma)
        calls = {"theirs": partial(bm4d.bm4d, image, sigma), "ours": partial(denoise, image, sigma)}
        theirs, ours = side_by_side(calls, options.slow_rounds, warm=False).values()
        return [name, sigma, psnr(clean, theirs.result), psnr(clean, ours.result), f"{theirs.over(ours):.0f}x"]

    rows = (row(name, sigma) for sigma, name in product(options.few([25, 10, 50]), options.few(NAMES)))
    print_table(["", "sigma", "bm4d", "balanced", "speed"], rows)


def vapoursynth(options: Options) -> None:
    """`fast` beside `vapoursynth-bm3dcpu`'s V-BM3D, at sigma 25

    Both use every core. For each sequence the peer has the radius and the sigma that give its highest PSNR.
    """
    if not (peer := vapoursynth_bm3d()):
        return

    def row(name: str) -> list[object]:
        clean = load(options, name)
        image = noisy(clean, 25)
        tried = product(options.few([1, 2, 3]), options.few([1.2, 1.5, 2.0]))
        radius, gain = max(tried, key=lambda each: psnr(clean, peer(image, 25, *each)))
        calls = {"theirs": partial(peer, image, 25, radius, gain), "ours": partial(denoise, image, 25, preset="fast")}
        theirs, ours = side_by_side(calls, options.rounds).values()
        scores = [psnr(clean, each.result) for each in (theirs, ours)]
        return [name, f"{radius}, {gain}", *scores, f"{theirs.over(ours):.1f}x"]

    print_table(["", "its radius and gain", "V-BM3D", "fast", "speed"], map(row, options.few(NAMES)))


def calcium_movie(n_frames: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Cells that flash and fade over an uneven ground, with a mean of 1; and the part that the flashes add."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((side, side))
    centres = rng.uniform(6, side - 6, (side**2 // 300, 2))
    cells = np.exp(-((np.hypot(rows - centres[:, :1, None], columns - centres[:, 1:, None]) / 4) ** 4))
    spikes = (rng.random((n_frames, len(cells))) < 0.025) * rng.uniform(0.7, 2, (n_frames, len(cells)))
    flashes = np.tensordot(lfilter([1], [1, -0.85], spikes, axis=0), cells, 1)
    movie = np.exp(2 * gaussian_filter(rng.normal(size=(side, side)), 2)) + 0.6 * cells.sum(axis=0) + flashes
    return movie / movie.mean(), flashes / movie.mean()


def calcium(options: Options) -> None:
    """A simulated calcium movie, with no options

    A transient's height is that above rest in its first frame, where a cell gains over half of the mean.
    """
    movie, flashes = calcium_movie(options.count(200), 96)
    onsets = np.diff(flashes, axis=0, prepend=0) > 0.5

    def row(photons: int) -> list[object]:
        truth = photons * movie
        counts = np.random.default_rng(1).poisson(truth).astype(np.float32)
        across, apart = denoise(counts), one_by_one(counts)
        error = np.sqrt(np.mean((across - truth) ** 2) / np.mean((apart - truth) ** 2))
        kept = [1 + (each - truth)[onsets].sum() / (photons * flashes[onsets].sum()) for each in (across, apart)]
        return [photons, float(error), *(f"{share:.0%}" for share in kept)]

    print_table(["photons", "RMS error over one by one", "height kept", "by one by one"], map(row, (2, 20)))


def oct_stacks(options: Options) -> None:
    """The middle slice of two OCT stacks, with no options"""

    def row(name: str) -> list[object]:
        stack, truth = (load(options, f"real/{name}_{kind}") for kind in ("noisy", "truth"))
        truth = truth[: stack.shape[1], : stack.shape[2]]
        return [name, *(psnr(truth, each) for each in (stack[2], denoise(stack[2]), denoise(stack)[2]))]

    print_table(["", "noisy", "alone", "in its stack"], map(row, ["oct1", "oct3"]))


def seams(options: Options) -> None:
    """What cutting into runs of 32 slices costs, in dB at sigma 25

    The videos are played forward and back, to 64 frames.
    """

    def row(name: str) -> list[object]:
        clean = load(options, name)
        clean = np.concatenate([clean, clean[-2::-1], clean[1:]])[:64]
        image = noisy(clean, 25)
        with patch.object(tiles, "_RUN_PIXELS", 0):
            cut = denoise(image, 25)
        whole = denoise(image, 25)
        losses = [psnr(truth, one) - psnr(truth, other) for truth, one, other in zip(clean, whole, cut, strict=True)]
        return [name, psnr(clean, whole) - psnr(clean, cut), max(losses)]

    print_table(["", "in all", "in the worst slice"], map(row, options.few(NAMES)))


def write_pan(picture: np.ndarray, path: Path, n_frames: int, height: int, width: int) -> Path:
    """A noisy Y4M video, in which the picture drifts by."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C420jpeg\n".encode())
        for number in range(n_frames):
            luma = np.roll(picture, (number, 2 * number), (0, 1))[:height, :width]
            samples = np.concatenate([luma, *[96 + luma[::2, ::2] / 4] * 2], axis=None)
            file.write(b"FRAME\n" + rng.normal(samples, 10).clip(0, 255).astype(np.uint8).tobytes())
    return path


def video(options: Options) -> None:
    """Video files through the command, with the noise measured"""
    picture = grey(photo_6mp(options))
    cases = [(270, 480, 64, "fast"), (270, 480, 640, "fast"), (1080, 1920, 64, "fast"), (1080, 1920, 39, "balanced")]

    def row(height: int, width: int, n_frames: int, preset: str) -> list[object]:
        height, width, n_frames = min(height, len(picture)), min(width, picture.shape[1]), options.count(n_frames)
        with scratch() as folder:
            source = write_pan(picture, folder / "in.y4m", n_frames, height, width)
            seconds, megabytes = cost(source, folder / "out.y4m", "--preset", preset)
        return [f"{width}x{height}", n_frames, preset, seconds, n_frames / seconds, megabytes]

    row(96, 96, 8, "fast")  # so that compiling is not counted
    print_table(["size", "frames", "preset", "seconds", "frames a second", "peak MB"], (row(*each) for each in cases))


if __name__ == "__main__":
    main(quality, bm4d, vapoursynth, calcium, oct_stacks, seams, video)
