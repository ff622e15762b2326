"""The AVX2 BM3D and V-BM3D of `vapoursynth-bm3dcpu`."""

import os

import numpy as np
import vapoursynth

core = vapoursynth.core


def denoise(noisy: np.ndarray, sigma: float, radius: int = 0, gain: float = 1.35) -> np.ndarray:
    """Two passes. A picture gets one thread, and the settings where its PSNR is highest; a sequence every core."""
    frames = noisy.reshape(-1, *noisy.shape[-2:])
    core.num_threads = os.process_cpu_count() if radius else 1

    def fill(n: int, f: vapoursynth.VideoFrame) -> vapoursynth.VideoFrame:  # called by these names
        frame = f.copy()
        np.asarray(frame[0])[:] = frames[n] / 255
        return frame

    length, height, width = frames.shape
    blank = core.std.BlankClip(width=width, height=height, format=vapoursynth.GRAYS, length=length)
    source, bm3d = core.std.ModifyFrame(blank, blank, fill), core.bm3dcpu.BM3Dv2 if radius else core.bm3dcpu.BM3D
    settings = {"sigma": gain * sigma, "block_step": 3, "bm_range": 16, "radius": radius}
    result = bm3d(source, ref=bm3d(source, **settings), **settings)
    return np.reshape([np.array(frame[0]) for frame in result.frames()], noisy.shape) * 255
