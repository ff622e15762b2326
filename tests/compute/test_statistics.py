import numpy as np
import pytest

from ksvd_denoise.compute.filters import block_sums
from ksvd_denoise.compute.quantiles import median, quantile


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("shape", [(1,), (2,), (101,), (40, 3)])
@pytest.mark.parametrize("shares", [0, 0.37, 1, [0.05, 0.5, 0.9]])
def test_quantiles_are_numpy_s(rng, dtype, shape, shares):
    values = (100 * rng.standard_normal(shape)).astype(dtype)
    np.testing.assert_allclose(quantile(values, shares), np.quantile(values, shares, axis=0), atol=1e-4)
    np.testing.assert_allclose(median(values), np.median(values, axis=0), atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 2), (8, 10), (2, 9, 11)])
def test_block_sums_take_the_short_blocks_at_the_edges(rng, shape):
    flags = rng.random(shape) < 0.5
    tops, lefts = range(0, shape[-2], 4), range(0, shape[-1], 5)
    expected = [[flags[..., top : top + 4, left : left + 5].sum(axis=(-2, -1)) for left in lefts] for top in tops]
    np.testing.assert_array_equal(block_sums(flags, (4, 5)), np.moveaxis(expected, (0, 1), (-2, -1)))
