"""What each stage of a preset adds to its quality."""

from dataclasses import replace
from statistics import fmean

from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.engine.threads import run_on_threads
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.presets import PRESETS, Settings

from .protocol import Options, main, noisy, print_table, psnr
from .quality import drawings


def with_recipes(settings: Settings, **changes: object) -> Settings:
    return replace(settings, recipes=tuple(recipe._replace(**changes) for recipe in settings.recipes))


def stages(options: Options) -> None:
    """PSNR of `balanced` at sigma 25, as its stages are switched on one by one, and then left out singly."""
    whole = PRESETS["balanced"]
    one_scale = with_recipes(whole, coarse_share=0.0)
    coded = with_recipes(one_scale, rounds=())
    variants = {
        "sparse coding on a fixed DCT": replace(coded, init="dct", iterations=0),
        "the built-in atoms in its place": replace(coded, iterations=0),
        "+ K-SVD on the image": coded,
        "+ refinement": one_scale,
        "+ the second scale: `balanced`": whole,
        "`balanced` without K-SVD on the image": replace(whole, iterations=0),
        "`balanced` on a fixed DCT": replace(whole, init="dct", iterations=0),
    }
    sets = {"Set12": [options.load(name) for name in options.names("set12")], "text": [drawings()["text"]]}

    def score(settings: Settings, pictures: list) -> float:
        results = (run_on_threads(Request(image_of(noisy(clean, 25)), 25, settings)).array for clean in pictures)
        return fmean(map(psnr, pictures, results))

    rows = ([name, *(score(settings, each) for each in sets.values())] for name, settings in variants.items())
    print_table(["", *sets], rows)


if __name__ == "__main__":
    main(stages)
