"""Speed beside other denoisers, in the same run. Each ratio is the median over pictures and rounds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from . import network_peer
from .inputs import photo_6mp
from .ksvd_peer import KSvdPeer, scikit_learn_pursuit, spams_pursuit
from .methods import METHODS, ours
from .protocol import Options, Trial, main, noisy, print_table, race, side_by_side

CLASSIC = {f"classic, {update}": ours("classic", update=update) for update in ("power", "svd")}


def grey_photos(options: Options) -> list[np.ndarray]:
    """The images of Set12 that are 512x512."""
    return [options.load(f"set12/{number:02}.png") for number in options.few(range(8, 13))]


def print_race(trials: Mapping[str, Trial], label: str) -> None:
    """The first trial is the peer."""
    peer = next(iter(trials.values()))
    rows = [[name, trial.psnr, f"{trial.seconds:.3f}", f"{peer.over(trial):.2f}x"] for name, trial in trials.items()]
    print_table([f"{label}; pictures: {len(peer.psnrs)}", "PSNR, dB", "seconds", "speed"], rows)


def spams(options: Options) -> None:
    """`classic` beside SPAMS.

    The peer is SPAMS' threaded `omp`, with one power iteration an atom in numpy, at the same settings. It borrows
    our trick of keeping patches that are within the budget from the pursuit; the second row is without that.
    """
    plain = "SPAMS, given every patch"
    for sigma in (25, 10):
        methods = {"SPAMS": KSvdPeer(spams_pursuit), plain: KSvdPeer(spams_pursuit, screen=False), **CLASSIC}
        trials = race(methods, grey_photos(options), sigma, options.slow_rounds)
        print_race(trials, f"512x512, sigma {sigma}")
        print(f"`svd` takes {trials['classic, svd'].over(trials['classic, power']):.2f}x the time of `power`.")
        print(f"`power` is {trials[plain].over(trials['classic, power']):.2f}x as fast as {plain}.\n")


def scikit_learn(options: Options) -> None:
    """`classic` beside scikit-learn.

    The peer is its `orthogonal_mp_gram`, with the same update. It needs minutes for a photo, so this is a crop.
    """
    crop = options.load("set12/10.png")[-128:, -128:]
    for sigma in (25, 10):
        methods = {"scikit-learn": KSvdPeer(scikit_learn_pursuit), **CLASSIC}
        print_race(race(methods, [crop], sigma, options.slow_rounds), f"128x128, sigma {sigma}")


def bm3d(options: Options) -> None:
    """The presets beside `bm3d` 4.0.3, at sigma 25."""
    methods = {name: METHODS[name] for name in ("BM3D", "fast", "balanced", "best")}
    colour_photos = [options.load(name) for name in replace(options, images=options.images or 4).names("cbsd12")]
    print_race(race(methods, grey_photos(options), 25, options.slow_rounds), "grey, 512x512")
    print_race(race(methods, colour_photos, 25, options.slow_rounds), "colour, 481x321")


def network(options: Options) -> None:
    """`balanced` and `best` beside a network of FFDNet's shape, on Boat at sigma 25."""
    methods = {
        "onnxruntime, float32": network_peer.on_onnxruntime(),
        "PyTorch, float32": network_peer.on_pytorch(),
        "PyTorch, bfloat16": network_peer.on_pytorch("bfloat16"),
        **{name: METHODS[name] for name in ("balanced", "best")},
    }
    image = noisy(options.load("set12/10.png"), 25)
    timings = side_by_side({name: partial(method, image, 25) for name, method in methods.items()}, 5 * options.rounds)
    rows = ([name, f"{each.seconds:.3f}", f"{each.over(timings['balanced']):.2f}x"] for name, each in timings.items())
    print_table(["method", "seconds", "time over that of `balanced`"], rows)


def vapoursynth_bm3d() -> Callable[..., np.ndarray] | None:
    if not find_spec("vapoursynth"):
        print("Not run: this peer has wheels for x86-64 only.\n")
        return None
    from .vapoursynth_peer import denoise

    return denoise


def vapoursynth(options: Options) -> None:
    """`fast` beside the AVX2 BM3D of `vapoursynth-bm3dcpu` 2.17, each on one thread."""
    if peer := vapoursynth_bm3d():
        methods = {"vapoursynth-bm3dcpu": peer, "fast": ours("fast", threads=1)}
        print_race(race(methods, grey_photos(options), 25, options.rounds), "512x512, sigma 25")


def threads(options: Options) -> None:
    """Two threads against one."""
    methods = {f"threads={count}": ours("balanced", threads=count) for count in (1, 2)}
    trials = race(methods, [photo_6mp(options)], 25, options.slow_rounds)
    print_race(trials, "`balanced`, 6 megapixels of colour, sigma 25")


if __name__ == "__main__":
    main(spams, scikit_learn, bm3d, network, vapoursynth, threads)
