"""Find the pixels that no scene can have put there.

Each test looks at all pixels in a few whole-array steps, and then closely at the few that stand out.
"""

import numpy as np

from .channel import NEAR, NEXT, RIM, Channel, Places, quantiles

_LONE, _BEYOND_TEXTURE = 5.0, 2.0  # by which a lone pixel stands out: sigmas, and times the spread of its neighbours
_SOME_SALT, _SALT_MISFIT = 3e-4, 2.0  # a share of the pixels; sigmas
_RAY, _FRINGE = 4.5, 2.2  # sigmas above the ground
_SHARP, _ALLOWANCE = 0.4, 2.2  # of a ray's height, for its neighbours once so many sigmas are added to them
_DARK, _FEW_DARK = 2.6, 0.005  # sigmas below the surroundings; a share of the pixels
_LEVEL = 3.0  # sigmas
_MOST_RAYS = 0.007  # of the pixels; more are stars that the pixels are too coarse for
_SOME_INK = 0.01
_COMPANY = ((0.001, 0.01, 0.03), (2, 4, 6))  # shares of lone ones, and the equal neighbours that chance seldom gives
_LINES = np.array([[0, 1], [1, 0], [1, 1], [1, -1]])[:, None] * np.array([-3, -2, -1, 1, 2, 3])[:, None]
_AXES = np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]])
_LINE_LENGTH, _SHORTEST_LINE, _LINE_SAMPLES = 256, 48, 48  # pixels
_GLANCE = 3000  # pixels
_RAY_PASSES = 4


def find_outliers(values: np.ndarray, least_sigma: float, if_clean: float, may_have_rays: bool) -> np.ndarray:
    """In float32 (rows, columns), which is NaN where there is no data.

    Noise is taken to be `least_sigma` at least, and `if_clean` where none shows.
    """
    channel = Channel(values, least_sigma, if_clean)
    at_ends = [np.count_nonzero(values == end) for end in channel.ends]
    if sum(at_ends) >= np.isfinite(values).sum() and min(at_ends) > _SOME_INK * values.size:  # a drawing, or a code
        return channel.found
    for turn in (np.asarray, np.transpose):
        _mark_lines(turn(channel.inner), turn(channel.found), turn(channel.sigmas()))
    _mark_salt_and_pepper(channel)
    down, across = channel.bulges()
    if may_have_rays and _has_only_bright_detail(channel):
        _mark_rays(channel, channel.places(np.fmax(down, across) > 2.5))
    for sign in (1, -1):
        _mark_lone(channel, channel.places(np.fmin(sign * down, sign * across) > 0.45 * _LONE), sign)
    return channel.found


def _mark_lines(values: np.ndarray, found: np.ndarray, sigmas: np.ndarray) -> None:
    """Columns, one or two wide, that stand apart from those beside them along most of a long stretch."""
    height, width = values.shape
    if height < _SHORTEST_LINE or width < 8:
        return
    for stretch in np.array_split(np.arange(height), max(height // _LINE_LENGTH, 1)):
        picks = stretch[:: max(len(stretch) // _LINE_SAMPLES, 1)]
        lines, sigma = np.pad(values[picks], [(0, 0), (3, 3)], "reflect").T, sigmas[picks].mean(axis=0)
        sides = lines[1 : width + 1], lines[5 : width + 5]
        rough = np.nan_to_num(lines[3 : width + 3] - (np.fmax(*sides) + np.fmin(*sides)) / 2).mean(axis=1)
        suspects = np.flatnonzero(np.abs(rough) > sigma)
        if not len(suspects):
            continue
        shifted = [lines[suspects + at] for at in range(7)]
        ground = np.sort([*shifted[:3], *shifted[4:]], axis=0)[2:4].mean(axis=0)
        low, middle, high = quantiles(shifted[3] - ground, 0.2, 0.5, 0.8)
        sign, size = np.sign(middle), np.abs(middle)
        before, after, two_before, two_after = (sign * quantiles(shifted[at] - ground, 0.5)[0] for at in (2, 4, 1, 5))
        # A line that the optics drew is blurred into both of its neighbours.
        is_sharp = (np.minimum(before, after) < 0.12 * size) & (np.maximum(two_before, two_after) < 0.15 * size)
        is_stuck = np.ptp(shifted[3], axis=1) == 0
        size *= is_stuck | (suspects % (width - 1) > 0)  # many pictures have a dark line for an edge
        is_steady = np.where(sign > 0, low, -high) > np.where(is_stuck, -np.inf, 0.3 * size)
        is_bad = (size > 2 * sigma[suspects]) & is_sharp & is_steady & (np.maximum(before, after) < 4 * size)
        for column in suspects[is_bad]:
            span = np.s_[stretch[0] : stretch[-1] + 1, column]
            found[span], values[span] = found[span] | np.isfinite(values[span]), np.nan


def _mark_salt_and_pepper(channel: Channel) -> None:
    """Pixels at the ends of the range. Where many such lie alone, any that does not fit its neighbours is wrong."""
    places = channel.places((channel.inner == channel.ends[0]) | (channel.inner == channel.ends[1]))
    own = channel.flat[places, None]
    company = (channel.around(places, NEXT) == own).sum(axis=1)
    places, company = places[company < 6], company[company < 6]
    own, others = channel.flat[places], channel.around(places, NEXT)
    others[(others == channel.ends[0]) | (others == channel.ends[1])] = np.nan
    low, middle, high = quantiles(others, 0.25, 0.5, 0.75)
    sigma, distance = channel.sigma_at(places), np.abs(own - middle)
    share = (
        np.count_nonzero((distance > 5 * np.maximum(sigma, 0.5 * (high - low))) & (company == 0)) / channel.inner.size
    )
    if share > _SOME_SALT:
        # A highlight or a shadow that is cut off has more company than chance would give it, or lies along a line.
        is_in_a_blob = company >= np.interp(share, *_COMPANY)
        lines = channel.around(places, _LINES.reshape(-1, 2)).reshape(-1, *_LINES.shape[:2])
        alike, at_end = np.abs(lines - own[:, None, None]) < 3 * sigma[:, None, None], np.isin(lines, channel.ends)
        is_on_a_line = ((alike.sum(axis=2) >= 4) & (alike | at_end).all(axis=2) & (alike & ~at_end).any(axis=2)).any(
            axis=1
        )
        wrong = ~((distance < _SALT_MISFIT * sigma) | is_in_a_blob | is_on_a_line)
        channel.mark(places[wrong], middle[wrong])


def _mark_lone(channel: Channel, places: Places, sign: int) -> None:
    """Hot or dead pixels, alone or in twos: further from their neighbours than noise and texture could take them."""
    low, high = quantiles(sign * channel.around(places, NEXT), 0.14, 0.86)
    excess = sign * channel.flat[places] - high
    stands_out = excess > _LONE * channel.sigma_at(places) + _BEYOND_TEXTURE * (high - low)
    places, excess, high = places[stands_out], excess[stands_out], high[stands_out]
    lowest, ground, highest = quantiles(sign * channel.around(places, NEAR), 0.1, 0.5, 0.9)
    wrong = (high - ground < 0.3 * excess) & (excess > _BEYOND_TEXTURE * (highest - lowest))  # not a star, nor a glint
    channel.mark(places[wrong], sign * ground[wrong])


def _has_only_bright_detail(channel: Channel) -> bool:
    """As a sky or a spectrum has. In a photo, thin bright lines belong to the scene."""
    glance = np.zeros(channel.inner.shape, bool)
    glance.ravel()[:: glance.size // _GLANCE | 1] = True
    places = channel.places(glance)
    own, sigmas = channel.flat[places], channel.sigma_at(places)
    low, middle = quantiles(channel.around(places, RIM), 0.3, 0.5)
    # The gaps between the lines of a spectrum are dark too, but one way only, and they make a level ground.
    darkest, common = quantiles(middle, 0.08, 0.4)
    if common - darkest < _LEVEL * np.median(sigmas):
        low = np.min([low, *(quantiles(channel.around(places, line), 0.5)[0] for line in _LINES[:2])], axis=0)
    return bool(np.count_nonzero(low - own > _DARK * sigmas) <= _FEW_DARK * len(places))


def _mark_rays(channel: Channel, places: Places) -> None:
    """Cosmic rays are sharper than the optics allow.

    Beside any pixel of a star that is two pixels wide, the geometric mean of two opposite neighbours is half as bright.
    A thick ray is worn down from its edges, pass by pass.
    """
    for _ in range(_RAY_PASSES):
        low, ground, high = quantiles(channel.around(places, RIM), 0.16, 0.5, 0.75)
        sigma = np.maximum(channel.sigma_at(places), 0.55 * (high - low))
        excess = (channel.flat[places] - ground) / sigma
        sides = (channel.around(places, _AXES.reshape(-1, 2)) - ground[:, None]).reshape(-1, 2, 2) / sigma[
            :, None, None
        ]
        blur = np.sqrt(np.maximum(sides + _ALLOWANCE, 0.3).prod(axis=2))
        is_sharp = (blur < _SHARP * excess[:, None]) & (sides.max(axis=2) < excess[:, None])
        wrong = (excess > _RAY) & is_sharp.any(axis=1)
        if np.count_nonzero(wrong) > max(_MOST_RAYS * channel.inner.size, 300):
            return
        channel.mark(places[wrong], ground[wrong])

        touching = channel.beside(places[wrong], NEXT)
        heights = (channel.flat[touching] - ground[wrong, None]) / sigma[wrong, None]
        fringe = (heights > _FRINGE) & (heights < _RAY)
        channel.mark(touching[fringe], np.broadcast_to(ground[wrong, None], touching.shape)[fringe])
        places = np.unique(touching[heights >= _RAY])
