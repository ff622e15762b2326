"""The AVX2 BM3D on one thread, run as a script by another Python: pickled pictures in, pickled results out."""

import pickle
import sys

import numpy as np
import vapoursynth

core = vapoursynth.core


def denoise(noisy: np.ndarray, sigma: float) -> np.ndarray:
    """Two passes, at the settings where its PSNR is highest."""

    def fill(n: int, f: vapoursynth.VideoFrame) -> vapoursynth.VideoFrame:  # called by these names
        frame = f.copy()
        np.asarray(frame[0])[:] = noisy / 255
        return frame

    blank = core.std.BlankClip(width=noisy.shape[1], height=noisy.shape[0], format=vapoursynth.GRAYS, length=1)
    source = core.std.ModifyFrame(blank, blank, fill)
    settings = {"sigma": 1.35 * sigma, "block_step": 3, "bm_range": 16}
    result = core.bm3dcpu.BM3D(source, ref=core.bm3dcpu.BM3D(source, **settings), **settings)
    return np.asarray(result.get_frame(0)[0]) * 255


if __name__ == "__main__":
    core.num_threads = 1
    while sys.stdin.buffer.peek():
        pickle.dump(denoise(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
