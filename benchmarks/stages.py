"""What each stage of a preset adds to its quality."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from ksvd_denoise import denoise
from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.engine.threads import run_on_threads
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.presets import PRESETS, Settings

from .protocol import Options, main, noisy, print_table, psnr
from .quality import drawings
from .real_noise import pairs


def with_recipes(settings: Settings, **changes: object) -> Settings:
    return replace(settings, recipes=tuple(recipe._replace(**changes) for recipe in settings.recipes))


def stages(options: Options) -> None:
    """PSNR of `balanced` at sigma 25, as its stages are switched on one by one, and then left out singly."""
    whole = PRESETS["balanced"]
    unpolished = replace(whole, polish=False)
    one_scale = with_recipes(unpolished, coarse_share=0.0)
    coded = with_recipes(one_scale, rounds=())
    variants = {
        "sparse coding on a fixed DCT": replace(coded, init="dct", iterations=0),
        "the built-in atoms in its place": replace(coded, iterations=0),
        "+ K-SVD on the image": coded,
        "+ refinement": one_scale,
        "+ the second scale": unpolished,
        "+ the trained polish: `balanced`": whole,
        "`balanced` without K-SVD on the image": replace(whole, iterations=0),
        "`balanced` on a fixed DCT": replace(whole, init="dct", iterations=0),
    }
    sets = {"Set12": [options.load(name) for name in options.names("set12")], "text": [drawings()["text"]]}

    def score(settings: Settings, pictures: list) -> float:
        results = (run_on_threads(Request(image_of(noisy(clean, 25)), 25, settings)).array for clean in pictures)
        return fmean(map(psnr, pictures, results, strict=True))

    rows = ([name, *(score(settings, each) for each in sets.values())] for name, settings in variants.items())
    print_table(["", *sets], rows)


def polish(options: Options) -> None:
    """What the polish adds to the mean PSNR in dB, and to the picture that gains least. Real noise gets no options."""

    def cases() -> Iterator[tuple[str, list[tuple[np.ndarray, np.ndarray]], float | None]]:
        sets = {folder: list(map(options.load, options.names(folder))) for folder in ("set12", "bsd17", "cbsd12")}
        for name, pictures in (sets | {name: [options.cut(each)] for name, each in drawings().items()}).items():
            for sigma in (2, 25, 100):
                yield f"{name}, sigma {sigma}", [(noisy(clean, sigma), clean) for clean in pictures], sigma
        for pattern in ("cc15/*_real.*", "polyu/*_real.*", "renoir/*_real.*", "fmd/noisy/*"):
            yield pattern.split("/")[0], [each[1:] for each in pairs(options, pattern)], None

    def row(name: str, pictures: list, sigma: float | None) -> list[object]:
        gains = [
            psnr(clean, denoise(image, sigma)) - psnr(clean, denoise(image, sigma, polish=False))
            for image, clean in pictures
        ]
        return [name, f"{fmean(gains):+.3f}", f"{min(gains):+.2f}"]

    print_table(["`balanced`", "mean", "least"], (row(*case) for case in cases()))


if __name__ == "__main__":
    main(stages, polish)
