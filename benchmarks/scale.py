"""Time and peak memory on large pictures, long stacks and a Dask cluster."""

import math
import time
from functools import partial

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

from ksvd_denoise import denoise

from .inputs import cuts, grey, noisy_8_bit, photo_6mp, photo_20mp, save, save_folder, scratch
from .processes import Cost, cost, run
from .protocol import PRESETS, Options, main, print_table, psnr, side_by_side

WORKER_MEMORY = 640_000_000
CHUNK = 1024


def costs(pixels: np.ndarray, extension: str, *presets: str, axes: tuple[str, ...] = ()) -> list[Cost]:
    """What the command takes for this picture with each preset, measuring the noise itself."""
    with scratch() as folder:
        source, target = save(pixels, folder / f"in.{extension}"), folder / f"out.{extension}"
        for preset in presets:  # so that compiling is not counted
            run(save(pixels[:64, :64], folder / f"tiny.{extension}"), target, "--preset", preset)
        return [cost(source, target, "--preset", preset, *axes) for preset in presets]


def cluster_of(n_workers: int, memory_limit: int | str = "auto") -> LocalCluster:
    return LocalCluster(
        n_workers=n_workers, threads_per_worker=1, memory_limit=memory_limit, dashboard_address="127.0.0.1:0"
    )


def photo(options: Options) -> None:
    """A colour PNG of 20 megapixels, through the command."""
    found = costs(noisy_8_bit(photo_20mp(options)), "png", *PRESETS)
    print_table(["preset", "seconds", "peak MB"], ([name, *each] for name, each in zip(PRESETS, found, strict=True)))


def growth(options: Options) -> None:
    """Ten times the pixels.

    `denoise` with no options on a tenth of a colour photo, and on a mosaic of ten copies of that tenth.
    """
    whole = noisy_8_bit(photo_20mp(options))
    tenth = whole[len(whole) // 2 :, : whole.shape[1] // 5].copy()
    pictures = {"2 megapixels": tenth, "20 megapixels": np.tile(tenth, (2, 5, 1))}
    denoise(tenth[:256, :256])
    calls = {name: partial(denoise, picture) for name, picture in pictures.items()}
    timings = side_by_side(calls, options.slow_rounds, warm=False)
    rows = ([name, timing.seconds, f"{timing.over(timings['2 megapixels']):.2f}x"] for name, timing in timings.items())
    print_table(["picture", "seconds", "time"], rows)


def huge_tiff(options: Options) -> None:
    """A grey TIFF of 200 megapixels, through the command with `fast`."""
    pixels = np.tile(noisy_8_bit(grey(photo_20mp(options))), (5, 2))
    print_table(["megapixels", "seconds", "peak MB"], [[pixels.size / 1e6, *costs(pixels, "tif", "fast")[0]]])


def long_stack(options: Options) -> None:
    """A grey TIFF of 2,000 unrelated slices of 512x512, through the command with `fast`, one by one."""
    stack = cuts(noisy_8_bit(grey(photo_20mp(options))), options.count(2000), 512, 512)
    print_table(
        ["slices", "seconds", "peak MB"], [[len(stack), *costs(stack, "tif", "fast", axes=("--axes", "IYX"))[0]]]
    )


def zarr_store(options: Options) -> None:
    """A Zarr array of four times the memory limit of two workers together.

    One float64 picture, from store to store with `fast`.
    """
    chunks_across = 2 if options.smoke else math.ceil(math.sqrt(4 * 2 * WORKER_MEMORY / 8) / CHUNK)
    clean = grey(photo_6mp(options))[:CHUNK, :CHUNK]
    chunk = noisy_8_bit(clean).astype(np.float64)
    denoise(chunk[:128, :128], preset="fast")  # compiles for the workers
    with scratch() as folder:
        mosaic = da.tile(da.from_array(chunk), (chunks_across, chunks_across))
        mosaic.to_zarr(folder / "in.zarr")
        with cluster_of(2, WORKER_MEMORY) as cluster, Client(cluster) as client:
            workers, start = set(client.nthreads()), time.perf_counter()
            denoise(da.from_zarr(folder / "in.zarr"), preset="fast").to_zarr(folder / "out.zarr")
            seconds, restarted = time.perf_counter() - start, len(workers - set(client.nthreads()))
        last = zarr.open_array(folder / "out.zarr")[-len(chunk) :, -len(chunk) :]
    gain = f"{psnr(clean, chunk):.2f} to {psnr(clean, last):.2f}"
    print_table(
        ["array, GB", "limit of each worker, GB", "seconds", "workers restarted", "last chunk's PSNR, dB"],
        [[mosaic.nbytes / 1e9, WORKER_MEMORY / 1e9, seconds, restarted, gain]],
    )


def workers(options: Options) -> None:
    """Two one-thread workers against one.

    128 grey pictures of 512x512, as a folder through `--scheduler` and as a dask array.
    """
    images = cuts(noisy_8_bit(grey(photo_6mp(options))), options.count(128), 512, 512)
    with scratch() as folder, cluster_of(1) as one, cluster_of(2) as two:

        def files(cluster: LocalCluster, source: str) -> None:
            run(folder / source, folder / "out", "--scheduler", cluster.scheduler_address)

        def array(cluster: LocalCluster, stack: np.ndarray) -> None:
            with Client(cluster):
                denoise(da.from_array(stack, chunks=(1, -1, -1)), axes="IYX").compute()

        save_folder(images, folder / "all")
        save_folder(images[:4], folder / "few")
        for cluster in (one, two):
            files(cluster, "few")
            array(cluster, images[:4])

        def row(name: str, job: partial) -> list[object]:
            calls = {"one": partial(job, one), "two": partial(job, two)}
            slow, quick = side_by_side(calls, options.slow_rounds, warm=False).values()
            return [name, slow.seconds, quick.seconds, f"{slow.over(quick):.2f}x"]

        jobs = {"folder": partial(files, source="all"), "dask array": partial(array, stack=images)}
        print_table(["job", "one worker, s", "two, s", "speed"], (row(*job) for job in jobs.items()))


if __name__ == "__main__":
    main(photo, growth, huge_tiff, long_stack, zarr_store, workers)
