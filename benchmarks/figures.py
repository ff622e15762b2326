"""The pictures in docs/images, from scikit-image's free photos: `make pictures`."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from ksvd_denoise import denoise

from .methods import METHODS
from .protocol import PRESETS, ROOT, Options, Trial, main, noisy

GAP = 6
CROP = 96
CONTEXT = 48  # pixels around a crop that the denoisers also see


def before_after(options: Options) -> None:
    """The README's picture: the Hubble eXtreme Deep Field with its own noise, denoised with no options."""
    whole = data.hubble_deep_field()
    pictures = {"before": whole, "after": denoise(whole)}
    brightened = {name: 255 * (each[290:470, 390:620] / 255) ** 0.6 for name, each in pictures.items()}
    _save_sheet([brightened], 2, options.figure("before-after.png"))


def crops(options: Options) -> None:
    """Enlarged crops from each denoiser, at sigma 25."""

    def row(photo: np.ndarray, top: int, left: int) -> dict[str, np.ndarray]:
        clean = photo[top - CONTEXT : top + CROP + CONTEXT, left - CONTEXT : left + CROP + CONTEXT]
        image = noisy(clean, 25)
        shown = ("OpenCV NL-means", "classic", "BM3D", "balanced")
        pictures = {"noisy": image, **{name: METHODS[name](image, 25) for name in shown}, "clean": clean}
        return {name: picture[CONTEXT:-CONTEXT, CONTEXT:-CONTEXT] for name, picture in pictures.items()}

    places = options.few([(data.camera(), 110, 230), (data.chelsea(), 70, 120), (data.coffee(), 230, 320)])
    _save_sheet([row(*place) for place in places], 2, options.figure("crops.png"))


def plot_quality_against_time(trials: Mapping[str, Trial], title: str, target: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    points = {name: (fmean(trial.times), trial.psnr) for name, trial in trials.items()}
    for name, point in points.items():
        axes.plot(*point, "o", color="#1d5fd1" if name in PRESETS else "#777777")
        axes.annotate(name, point, xytext=(0, 7 if name in PRESETS else -15), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="seconds an image", ylabel="PSNR, dB", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.16)
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(target, dpi=120)


def _save_sheet(rows: list[dict[str, np.ndarray]], zoom: int, target: Path) -> None:
    """A grid of pictures of one size, with the names in the first row as the columns' headings."""
    height, width = (zoom * side + GAP for side in next(iter(rows[0].values())).shape[:2])
    heading = 28
    sheet = Image.new("RGB", (len(rows[0]) * width - GAP, heading + len(rows) * height - GAP), "white")
    for column, name in enumerate(rows[0]):
        middle = (column * width + (width - GAP) / 2, heading / 2)
        ImageDraw.Draw(sheet).text(middle, name, "black", ImageFont.load_default(18), anchor="mm")
        for line, row in enumerate(rows):
            pixels = np.rint(row[name]).clip(0, 255).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
            sheet.paste(Image.fromarray(pixels), (column * width, heading + line * height))
    sheet.save(target, optimize=True)
    print(f"Wrote {target.relative_to(ROOT)}.\n")


if __name__ == "__main__":
    main(before_after, crops)
