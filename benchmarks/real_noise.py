"""Denoise with no sigma given: real noise, simulated noise, clean pictures, brightness and time."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean, median

import numpy as np
from scipy.ndimage import gaussian_filter

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.noise.model import Curve, LayerNoise, NoiseModel

from .protocol import PRESETS, Options, data, main, noisy, print_table, psnr, side_by_side


def unrounded(image: np.ndarray, sigma: float | NoiseModel | None = None) -> np.ndarray:
    return denoise(image.astype(np.float32), sigma)


def pairs(options: Options, pattern: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Names, noisy pictures and their truths."""
    for path in options.few(sorted(data("").glob(pattern))):
        name = path.relative_to(data("")).as_posix()
        yield path.stem, options.load(name), options.load(name.replace("_real", "_mean").replace("noisy/", "gt/"))


def cameras(options: Options) -> None:
    """Cameras

    Mean PSNR of the 8-bit result against the mean of many exposures.
    """

    def row(folder: str) -> list[object]:
        found = pairs(options, f"{folder}/*_real.*")
        scores = [(psnr(truth, image), psnr(truth, denoise(image))) for _, image, truth in found]
        return [folder, *np.mean(scores, axis=0)]

    print_table(["set", "noisy", "denoised"], map(row, ["cc15", "polyu", "renoir"]))


def microscopes(options: Options) -> None:
    """Microscopes

    PSNR against the mean of many exposures, with the sample type's largest value as the peak.
    """
    rows = []
    for name, image, truth in [*pairs(options, "fmd/noisy/*"), *pairs(options, "micro16/noisy/*")]:
        scale = 255 / np.iinfo(image.dtype).max
        scores = [psnr(truth * scale, pixels * scale) for pixels in (image, denoise(image))]
        rows.append([name, *scores, estimate_noise(image).describe()])
    print_table(["picture", "noisy", "denoised", "found"], rows)


def white(options: Options) -> None:
    """White noise

    Mean loss in dB against a run that is given the sigma.
    """

    def loss(name: str, sigma: float) -> float:
        truth = options.load(name)
        image = noisy(truth, sigma)
        return psnr(truth, denoise(image, sigma)) - psnr(truth, denoise(image))

    sigmas = (10, 25, 50)
    rows = (
        [folder, *(fmean(loss(name, sigma) for name in options.names(folder)) for sigma in sigmas)]
        for folder in ("set12", "bsd17", "cbsd12")
    )
    print_table(["set", *(f"sigma {sigma}" for sigma in sigmas)], rows)


def true_model(light: np.ndarray, read: float) -> NoiseModel:
    """The noise of photon counts with Gaussian read noise."""
    pivot = float(light.mean())
    variance = pivot + read**2
    levels = ((variance**0.5, variance**0.5 / 2),) * np.atleast_3d(light).shape[2]
    return NoiseModel((LayerNoise(variance**0.5, levels, Curve(0, variance**0.5, read**2 / variance, variance**-0.5)),))


def photons(light: np.ndarray, read: float) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.poisson(light) + rng.normal(0, read, light.shape)


def shot(options: Options) -> None:
    """Poisson-Gaussian noise

    Mean loss in dB against a run that is given the true gain and read noise. White has `peak` photons.
    """

    def loss(name: str, peak: float, read: float) -> float:
        truth = options.load(name)
        light = truth * (peak / 255)
        given, measured = (unrounded(photons(light, read), noise) for noise in (true_model(light, read), None))
        return psnr(truth, given * 255 / peak) - psnr(truth, measured * 255 / peak)

    settings = [(4, 0), (30, 2), (200, 2)]
    rows = (
        [folder, *(fmean(loss(name, *setting) for name in options.names(folder)) for setting in settings)]
        for folder in ("set12", "cbsd12")
    )
    print_table(["set", *(f"peak {peak}, read noise {read}" for peak, read in settings)], rows)


def clean(options: Options) -> None:
    """Clean pictures

    PSNR of the unrounded result against its own input. A picture that is left alone scores infinity.
    """

    def row(folder: str) -> list[object]:
        with np.errstate(divide="ignore"):
            scores = [psnr(image, unrounded(image)) for image in map(options.load, options.names(folder))]
        return [folder, median(scores), min(scores), f"{np.isinf(scores).sum()} of {len(scores)}"]

    print_table(["set", "median", "worst", "left alone"], map(row, ["bsd17", "cbsd12"]))


def borders(options: Options) -> None:
    """Black borders

    Loss in dB inside a border of 125 pixels, against the same picture without one.
    """

    def loss(image: np.ndarray, truth: np.ndarray) -> float:
        framed = np.pad(image, [(125, 125), (125, 125), (0, 0)][: image.ndim])
        return psnr(truth, denoise(image)) - psnr(truth, denoise(framed)[125:-125, 125:-125])

    def row(pattern: str) -> list[object]:
        losses = [loss(image, truth) for _, image, truth in pairs(options, pattern)]
        return [pattern.split("/")[0], fmean(losses), max(losses)]

    print_table(["set", "mean", "worst"], map(row, ["cc15/*_real.*", "fmd/noisy/*"]))


def brightness(options: Options) -> None:
    """Brightness

    Change, in per cent and before rounding, of the mean of a dim half beside a half of 100 photons, and of the
    summed flux within 7 pixels of 16 stars (Gaussian, sigma 1.5) above a sky of 20 photons. Read noise is 1.
    """

    def dim_change(level: float) -> float:
        image = photons(np.tile(np.repeat([level, 100.0], 128), (256, 1)), 1)
        return 100 * float(unrounded(image)[:, :120].mean() / image[:, :120].mean() - 1)

    def flux_change(flux: float) -> float:
        points = np.zeros((256, 256))
        points[32::64, 32::64] = flux
        distance = np.arange(256) % 64 - 32
        aperture = np.hypot(distance[:, None], distance) <= 7
        image = photons(20 + gaussian_filter(points, 1.5), 1)
        return 100 * float((unrounded(image) - image)[aperture].sum() / points.sum())

    rows = [[f"dim region of {level} photons", dim_change(level)] for level in options.few([0.5, 2, 10])]
    rows += [[f"stars of {flux:,} photons", flux_change(flux)] for flux in options.few([500, 2000, 20_000, 500_000])]
    print_table(["what", "change, %"], rows)


def cost(options: Options) -> None:
    """The cost of measuring

    Time with no sigma over time with the sigma that was found.
    """
    _, photo, _ = next(pairs(options, "polyu/*circuit*_real.*"))
    grey = noisy(options.load("set12/10.png"), 25)
    pictures = {"grey 64x64": grey[:64, :64], "grey 512x512": grey, "camera 512x512": photo}

    def ratio(image: np.ndarray, preset: str) -> float:
        run = partial(denoise, image, preset=preset)
        timings = side_by_side({"measured": run, "given": partial(run, estimate_noise(image).sigma)}, options.rounds)
        return timings["measured"].over(timings["given"])

    rows = ([name, *(ratio(image, preset) for preset in PRESETS)] for name, image in pictures.items())
    print_table(["picture", *PRESETS], rows)


if __name__ == "__main__":
    main(cameras, microscopes, white, shot, clean, borders, brightness, cost)
