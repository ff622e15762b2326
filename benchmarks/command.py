"""Each feature through the command and through Python, and what the work around the engine costs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.compute.cores import usable_cores
from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.engine.threads import run_on_threads
from ksvd_denoise.files.codecs.threads import allowance
from ksvd_denoise.files.formats import NPY, format_named
from ksvd_denoise.files.picture import Picture
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.writing import write
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.report.pages import report_page
from ksvd_denoise.judging.report.records import Run
from ksvd_denoise.judging.residual import visible_residual
from ksvd_denoise.judging.scores import compare
from ksvd_denoise.judging.simulate import add_noise
from ksvd_denoise.presets import settings_for

from .inputs import SIGMA, camera_mosaic, cuts, grey, noisy_8_bit, photo_6mp, save, save_folder, scratch
from .processes import cost, python, run
from .protocol import PRESETS, Options, main, noisy, print_table, side_by_side

ONE_KERNEL = """
import numba, scipy.linalg

@numba.njit(cache=True)
def twice(number):
    return 2 * number

twice(1)
"""
EXTENSIONS = ("png", "jpg", "tif", "webp", "avif", "heic", "bmp", "gif", "ppm", "pfm", "npy", "fits")


def startup(options: Options) -> None:
    """Start-up.

    A 512x512 grey PNG at sigma 25. The floor is `import numba, scipy.linalg` and loading one cached kernel.
    """
    image = noisy_8_bit(options.load("set12/10.png"))
    with scratch() as folder:
        source = save(image, folder / "in.png")
        (folder / "floor.py").write_text(ONE_KERNEL)

        def row(preset: str) -> list[object]:
            calls = {
                "command": partial(run, source, folder / "out.png", "--sigma", SIGMA, "--preset", preset),
                "denoise": partial(denoise, image, SIGMA, preset=preset),
                "floor": partial(python, folder / "floor.py"),
            }
            whole, engine, floor = (timing.seconds for timing in side_by_side(calls, options.rounds).values())
            return [preset, whole, engine, floor, f"{whole / (engine + floor):.2f}x"]

        header = ["preset", "command, s", "`denoise`, s", "floor, s", "command over their sum"]
        print_table(header, map(row, ("classic", "fast", "balanced")))
    timings = side_by_side({flag: partial(run, flag) for flag in ("--help", "--version")}, options.rounds)
    print_table(["option", "seconds"], ([f"`{flag}`", timing.seconds] for flag, timing in timings.items()))


def many_files(options: Options) -> None:
    """A folder of 200 grey PNG files of 256x256.

    Start-up is the command's time on one tiny picture.
    """
    images = cuts(noisy_8_bit(grey(photo_6mp(options))), options.count(200), 256, 256)
    with scratch() as folder:
        every, quarter = save_folder(images, folder / "all"), save_folder(images[::4], folder / "quarter")
        tiny = save(images[0, :32, :32], folder / "tiny.png")
        run(tiny, folder / "out.png", "--sigma", SIGMA)
        denoise(images[0], SIGMA)
        calls = {
            "command": partial(cost, every, folder / "out", "--sigma", SIGMA),
            "denoise": lambda: [denoise(image, SIGMA) for image in images],
            "start-up": partial(run, tiny, folder / "out.png", "--sigma", SIGMA),
        }
        whole, engine, start = side_by_side(calls, options.slow_rounds, warm=False).values()
        fewer = cost(quarter, folder / "out", "--sigma", SIGMA)
    ratio = f"{whole.seconds / (engine.seconds + start.seconds):.2f}x"
    print_table(
        ["command, s", "`denoise`, s", "start-up, s", "command over their sum", "peak MB", "for 50 files"],
        [[whole.seconds, engine.seconds, start.seconds, ratio, whole.result.megabytes, fewer.megabytes]],
    )


def stream(options: Options) -> None:
    """A stream of 50 colour frames of 640x360, with `fast` and measured noise.

    The command's rate includes its start-up.
    """
    frames = cuts(noisy_8_bit(photo_6mp(options)), options.count(50), 360, 640)
    calls: dict[str, Callable[[], Any]] = {"`denoise`": lambda: [denoise(frame, preset="fast") for frame in frames]}
    with scratch() as folder:
        for extension in ("ppm", "png"):
            data = b"".join(save(frame, folder / f"frame.{extension}").read_bytes() for frame in frames)
            calls[f"{extension.upper()} pipe"] = partial(run, "-", "-", "--preset", "fast", "--axes", "IYX", stdin=data)
    denoise(frames[0], preset="fast")
    timings = side_by_side(calls, options.slow_rounds, warm=False)
    rates = ([name, len(frames) / timing.seconds] for name, timing in timings.items())
    print_table(["through", "frames a second"], rates)


def small(options: Options) -> None:
    """Each kind of picture at 512x512."""
    colour = options.cut(photo_6mp(options)[::4, ::4][:512, :512])
    _print_breadth(colour, camera_mosaic(options, 1, 1), options.rounds)


def large(options: Options) -> None:
    """Each kind of picture at 6 megapixels."""
    _print_breadth(photo_6mp(options), camera_mosaic(options), options.slow_rounds)


def _cases(colour: np.ndarray, camera: np.ndarray) -> Iterator[tuple[str, np.ndarray, str, dict[str, Any]]]:
    """A name, the pixels, the extension of their file, and the options."""
    plain, known = grey(colour), {"sigma": SIGMA}
    for preset in PRESETS:
        yield f"grey, `{preset}`", noisy_8_bit(plain), "png", {**known, "preset": preset}
    yield "grey, `--no-polish`", noisy_8_bit(plain), "png", {**known, "polish": False}
    for sigma in (5, 50):
        yield f"grey, sigma {sigma}", noisy_8_bit(plain, sigma), "png", {"sigma": sigma}
    yield "colour", noisy_8_bit(colour), "png", known
    yield "colour, measured noise", noisy_8_bit(colour), "png", {}
    yield "camera noise, with a map", camera, "png", {}
    yield "camera noise, `--repair`", camera, "png", {"repair": True}
    floats = noisy(plain, SIGMA)
    yield "grey, 16 bits", (floats * 64 + 16384).astype(np.uint16), "tif", {"sigma": 64 * SIGMA}
    yield "grey, float", floats, "tif", known
    rows, columns = np.indices(plain.shape, sparse=True)
    yield "grey, a quarter NaN", np.where(rows // 40 % 2 & columns // 40 % 2, np.nan, floats), "tif", known
    count = max(plain.size // 128**2, 4)
    yield "grey, unrelated slices of 128x128", cuts(noisy_8_bit(plain), count, 128, 128), "tif", known
    volume = np.stack([np.roll(plain[: len(plain) // 4, : plain.shape[1] // 4], at, 0) for at in range(16)])
    yield "grey, a volume of 16 slices", noisy_8_bit(volume), "tif", known


def _print_breadth(colour: np.ndarray, camera: np.ndarray, rounds: int) -> None:
    def row(name: str, pixels: np.ndarray, extension: str, keywords: dict[str, Any]) -> list[object]:
        flags = [
            {True: f"--{option}", False: f"--no-{option}"}.get(value, f"--{option}={value}")
            for option, value in keywords.items()
        ]
        denoise(pixels[(slice(128),) * pixels.ndim], **keywords)  # compiles for the command too
        with scratch() as folder:
            source = save(pixels, folder / f"in.{extension}")
            calls = {
                "denoise": partial(denoise, pixels, **keywords),
                "command": partial(run, source, folder / f"out.{extension}", *flags),
            }
            engine, whole = (timing.seconds for timing in side_by_side(calls, rounds, warm=False).values())
        return [name, f"{engine:.3f}", whole, colour[..., 0].size / 1e6 / engine]

    header = ["`balanced` at sigma 25, unless stated", "`denoise`, s", "command, s", "megapixels a second"]
    print_table(header, (row(*case) for case in _cases(colour, camera)))


@cache
def _default_run(options: Options) -> tuple[Run, float]:
    """A noisy 6-megapixel photo denoised with no options, and the command's time for that from PNG to PNG."""
    before = noisy_8_bit(photo_6mp(options))
    outcome = run_on_threads(Request(image_of(before), None, settings_for()))
    with scratch() as folder:
        seconds = cost(save(before, folder / "in.png"), folder / "out.png").seconds
    print(f"The command's default run takes {seconds:.2f} s.\n")
    return Run("photo", image_of(before), outcome.array, noise=outcome.noise, dictionary=outcome.dictionary), seconds


def _with_share(seconds: float, whole: float) -> str:
    return f"{seconds:.3f} s ({seconds / whole:.1%})"


def parts(options: Options) -> None:
    """The work around the engine, as shares of a default run on 6 megapixels of colour."""
    result, whole = _default_run(options)
    clean, before, after = image_of(photo_6mp(options)), result.before.array, result.after
    with scratch() as folder:
        calls = {
            "start-up": partial(run, save(before[:32, :32], folder / "in.png"), folder / "out.png"),
            "measuring the noise": partial(estimate_noise, before),
            "`--report`": partial(report_page, result),
            "`--reference`": partial(compare, clean, before, after),
            "the noise for `--simulate`": partial(add_noise, clean, SIGMA),
            "`--residual`": partial(visible_residual, result.before, after),
        }
        timings = side_by_side(calls, options.rounds)
    print_table(["part", "time"], ([name, _with_share(timing.seconds, whole)] for name, timing in timings.items()))


def formats(options: Options) -> None:
    """Reading the noisy photo and writing the denoised one, as shares of the same run."""
    result, whole = _default_run(options)
    allowance.threads = usable_cores()  # as the command sets it

    def row(extension: str) -> list[object]:
        before, after = (
            pixels / np.float32(255) if extension == "pfm" else pixels for pixels in (result.before.array, result.after)
        )
        with scratch() as folder:
            target = folder / f"out.{extension}"
            read(save(before[:64, :64], target))  # loads the codec
            calls = {
                "read": partial(read, save(before, folder / f"in.{extension}")),
                "write": partial(write, Picture.from_array(after, NPY), target, format_named(extension)),
            }
            timings = side_by_side(calls, options.slow_rounds, warm=False).values()
            shares = [_with_share(timing.seconds, whole) for timing in timings]
            return [format_named(extension).name, *shares, target.stat().st_size / 1e6]

    print_table(["format", "read", "write", "MB written"], map(row, EXTENSIONS))


if __name__ == "__main__":
    main(startup, many_files, stream, small, large, parts, formats)
