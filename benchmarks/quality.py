"""How clean the results are, against published figures and other denoisers."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from . import network_peer
from .figures import plot_quality_against_time
from .methods import METHODS
from .protocol import PRESETS, Options, main, noisy, print_table, psnr, race, recorded

REFINED = PRESETS[1:]
AGAINST_BM3D = [*((folder, sigma) for folder in ("set12", "bsd17") for sigma in (15, 25, 50)), ("cbsd12", 25)]


def psnr_of(method: str, clean: np.ndarray, sigma: float) -> float:
    return psnr(clean, METHODS[method](noisy(clean, sigma), sigma))


def classic(options: Options) -> None:
    """`classic` against the published K-SVD.

    PSNR in dB, and its difference from Table 1 of Romano and Elad (ICASSP 2015).
    """
    published = recorded("ksvd-published.csv")
    names = options.few(sorted({name for name, _ in published}))
    sigmas = sorted({sigma for _, sigma in published})
    gaps = []

    def cell(name: str, sigma: int) -> str:
        reached = psnr_of("classic", options.load(name), sigma)
        gaps.append(reached - published[name, sigma])
        return f"{reached:.2f} ({gaps[-1]:+.2f})"

    header = ["image", *(f"sigma {sigma}" for sigma in sigmas)]
    print_table(header, ([name, *(cell(name, sigma) for sigma in sigmas)] for name in names))
    print(f"The mean difference is {fmean(gaps):+.2f} dB, and the worst {min(gaps):+.2f} dB.\n")


def presets(options: Options) -> None:
    """The presets against BM3D.

    Mean PSNR in dB, and the gain over `bm3d` 4.0.3.
    """
    on_record = {} if options.run_bm3d else recorded("bm3d.csv")

    def row(folder: str, sigma: int) -> list[object]:
        pictures = {name: options.load(name) for name in options.names(folder)}

        def mean(method: str) -> float:
            return fmean(psnr_of(method, clean, sigma) for clean in pictures.values())

        peer = mean("BM3D") if options.run_bm3d else fmean(on_record[name, sigma] for name in pictures)
        cells = [f"{reached:.2f} ({reached - peer:+.2f})" for reached in map(mean, REFINED)]
        return [folder, len(pictures), sigma, peer, *cells]

    print_table(["set", "images", "sigma", "BM3D", *REFINED], (row(*case) for case in AGAINST_BM3D))


def extremes(options: Options) -> None:
    """Very low and very high noise, and pictures that are not photos.

    Mean PSNR of `classic` in dB, and each preset's gain over it.
    """

    def rows() -> Iterator[list[object]]:
        photos = [options.load(name) for name in options.names("set12")]
        cases = [("set12", photos, sigma) for sigma in (2, 5, 100)]
        for name, picture in drawings().items():
            cases += [(name, [options.cut(picture)], sigma) for sigma in (2, 5, 25, 100)]
        for name, pictures, sigma in cases:
            base, *others = (fmean(psnr_of(preset, clean, sigma) for clean in pictures) for preset in PRESETS)
            yield [name, sigma, base, *(f"{other - base:+.2f}" for other in others)]

    print_table(["pictures", "sigma", *PRESETS], rows())


def table(options: Options) -> None:
    """Quality and time beside other denoisers.

    Means over Set12 at sigma 25.
    """
    names = options.names("set12")
    methods = {**METHODS, network_peer.NAME: network_peer.on_onnxruntime()}
    trials = race(methods, [options.load(name) for name in names], 25, options.slow_rounds)
    timed = trials.pop(network_peer.NAME)
    rows = [[name, trial.psnr, f"{trial.ssim:.3f}", f"{fmean(trial.times):.3f}"] for name, trial in trials.items()]
    rows.append([network_peer.NAME, f"{network_peer.PUBLISHED_PSNR} (published)", "", f"{fmean(timed.times):.3f}"])
    print_table(["method", "PSNR, dB", "SSIM", "seconds an image"], rows)
    trials["FFDNet (PSNR as published)"] = replace(timed, psnrs=[network_peer.PUBLISHED_PSNR])
    title = f"{len(names)} images of Set12 at sigma 25"
    plot_quality_against_time(trials, title, options.figure("quality-against-time.png"))


def drawings(side: int = 384) -> dict[str, np.ndarray]:
    generator = np.random.default_rng(0)
    text, lines = Image.new("L", (side, side), 235), Image.new("L", (side, side), 235)
    for top in range(4, side, 22):
        words = generator.choice(["sparse", "Atoms", "patch,", "K-SVD", "noise.", "2006", "quick", "jugs"], 10)
        ImageDraw.Draw(text).text((4, top), " ".join(words), 20, ImageFont.load_default(16))
    for width in [1, 2, 3] * 6:
        x0, y0, x1, y1, x2, y2 = generator.integers(side, size=6).tolist()
        ImageDraw.Draw(lines).line((x0, y0, x1, y1), 20, width)
        ImageDraw.Draw(lines).circle((x2, y2), 25 * width, outline=20, width=width)
    ramp = np.linspace(0, 1, side, dtype=np.float32)
    gradient = 30 + 130 * ramp + 60 * ramp[:, None] ** 2
    return {"text": np.array(text), "line art": np.array(lines), "gradient": gradient}


if __name__ == "__main__":
    main(classic, presets, extremes, table)
