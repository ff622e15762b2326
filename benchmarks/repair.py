"""Filling holes beside scikit-image, and repairing outliers beside astroscrappy."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage.restoration import inpaint_biharmonic

from ksvd_denoise import denoise

from .inputs import noisy_8_bit, photo_6mp
from .protocol import Options, main, print_table, psnr, side_by_side

SKY, READ_NOISE = 100, 5
OBJECT_LIMIT = 1.5  # the best of seven on the narrow stars


def photos(options: Options) -> list[np.ndarray]:
    return [options.load(f"set12/{number:02}.png") for number in options.few([1, 3, 5, 7])]


def holes(options: Options) -> None:
    """Holes, with no noise

    Mean PSNR on Set12's 01, 03, 05 and 07. The scratches are slanted, 3 pixels wide and 40 apart.
    """
    masks = {
        "half of the pixels": lambda shape: np.random.default_rng(0).random(shape) < 0.5,
        "80%": lambda shape: np.random.default_rng(0).random(shape) < 0.8,
        "scratches": lambda shape: np.add.outer(np.arange(shape[0]) // 2, np.arange(shape[1])) % 40 < 3,
    }

    def scores(clean: np.ndarray, mask: np.ndarray) -> list[float]:
        image = np.where(mask, 0, clean).astype(np.float32)
        ours = [denoise(image, 0, fill=mask, preset=preset) for preset in ("fast", "balanced", "best")]
        return [psnr(clean, result) for result in (inpaint_biharmonic(image, mask), *ours)]

    def row(name: str) -> list[object]:
        return [name, *np.mean([scores(clean, masks[name](clean.shape)) for clean in photos(options)], axis=0)]

    print_table(["missing", "inpaint_biharmonic", "fast", "balanced", "best"], map(row, masks))


def peppered(image: np.ndarray, share: float) -> np.ndarray:
    chance = np.random.default_rng(1).random(image.shape)
    return np.where(chance < share, 255 * (chance < share / 2), image).astype(np.uint8)


def salt_and_pepper(options: Options) -> None:
    """Salt and pepper on white noise of sigma 10, in 8 bits, with no sigma given

    Mean loss in dB on the same pictures, against a default run without the outliers.
    """
    pairs = [(clean, noisy_8_bit(clean, 10)) for clean in photos(options)]
    unharmed = np.mean([psnr(clean, denoise(image)) for clean, image in pairs])

    def loss(share: float, repair: bool) -> float:
        return unharmed - np.mean(
            [psnr(clean, denoise(peppered(image, share), repair=repair)) for clean, image in pairs]
        )

    rows = ([f"{share:.1%}", loss(share, False), loss(share, True)] for share in (0, 0.002, 0.05, 0.15))
    print_table(["share of pixels", "default", "--repair"], rows)


def simulated_sky(side: int, width: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Counts without rays, the rays, the rays' labels, and the stars' centres. `width` is a star's at half height."""
    rng, count = np.random.default_rng(seed), side**2 // 1500
    centres, fine = rng.uniform(5, side - 5, (count, 2)), np.zeros((3 * side, 3 * side))
    np.add.at(fine, tuple((3 * centres).astype(int).T), 150 * 10 ** rng.uniform(0, 3, count))
    light = ndimage.gaussian_filter(fine, 3 * width / 2.355).reshape(side, 3, side, 3).sum(axis=(1, 3))
    rays, labels = np.zeros((side, side)), np.zeros((side, side), int)
    for number in range(1, count + 1):
        along = np.exp(1j * rng.uniform(0, np.pi)) * np.arange(0, rng.exponential(3) + 0.1, 0.5)
        track = tuple((rng.uniform(0, side, (2, 1)) + np.array([along.real, along.imag])).astype(int) % side)
        np.add.at(rays, track, 50 * 10 ** rng.uniform(0, 1.7) * rng.uniform(0.6, 1.4, len(along)))
        labels[track] = number
    return rng.poisson(light + SKY) + rng.normal(0, READ_NOISE, light.shape), rays, labels, centres.astype(int)


def rays(options: Options) -> None:
    """Cosmic rays on a simulated sky

    A ray is removed if under a fifth of its light is left. A star with no ray near is harmed if any pixel within two
    of its centre is changed. astroscrappy is given the gain and the read noise and, when tuned, the stars' width.
    Neither denoises.
    """
    from astroscrappy import detect_cosmics

    def rows(width: float) -> list[list[object]]:
        sky, added, labels, centres = simulated_sky(128 if options.smoke else 1024, width)
        image, numbers = (sky + added).astype(np.float32), np.unique(labels)[1:]
        alone = tuple(centres[ndimage.maximum_filter(added, 9)[tuple(centres.T)] == 0].T)
        peer = partial(detect_cosmics, image, readnoise=READ_NOISE, satlevel=np.inf)
        calls = {
            "astroscrappy": lambda: peer()[1],
            "astroscrappy, tuned": lambda: peer(fsmode="convolve", psffwhm=width, objlim=OBJECT_LIMIT)[1],
            "--repair": partial(denoise, image, 0, repair=True),
        }
        found = []
        for name, timing in side_by_side(calls, options.rounds).items():
            left = ndimage.sum(timing.result - sky, labels, numbers) / ndimage.sum(added, labels, numbers)
            harmed = ndimage.maximum_filter(timing.result != image, 5)[alone]
            counts = f"{np.sum(left < 0.2)} of {len(left)}", f"{harmed.sum()} of {len(harmed)}"
            found.append([width, name, *counts, timing.seconds])
        return found

    header = ["stars' width", "", "rays removed", "stars harmed", "seconds"]
    print_table(header, (row for width in options.few([2.0, 3.5]) for row in rows(width)))


def cost(options: Options) -> None:
    """The time of --repair over a default run, on 6 megapixels of colour with one outlier in 10,000 samples"""
    image = peppered(noisy_8_bit(photo_6mp(options), 10), 1e-4)
    calls = {"default": partial(denoise, image), "repair": partial(denoise, image, repair=True)}
    default, repair = side_by_side(calls, options.slow_rounds).values()
    print_table(["time"], [[f"{repair.over(default):.2f}x"]])


if __name__ == "__main__":
    main(holes, salt_and_pepper, rays, cost)
