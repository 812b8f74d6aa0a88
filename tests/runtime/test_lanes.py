import numba
import numpy as np
import pytest

from mmf.runtime.lanes import WIDTH, exp, larger, load, log, spread, store


@numba.njit
def every_operation(left, right, out):
    """Reads from an odd offset, so that nothing is aligned."""
    a, b = load(left, 1), load(right, 1)
    for row, lanes in enumerate((a + b, a - b, a * b, a * np.float32(3), larger(a, b), spread(7), exp(a), log(b))):
        store(out, row * (WIDTH + 1), lanes)


@pytest.mark.parametrize("seed", range(20))
def test_each_operation_matches_numpy_and_writes_only_its_lanes(seed):
    rng = np.random.default_rng(seed)
    left, right = -rng.exponential(5, WIDTH + 1).astype("f"), (10 ** rng.uniform(-12, 12, WIDTH + 1)).astype("f")
    every_operation(left, right, out := np.full((8, WIDTH + 1), np.nan, "f"))
    a, b = left[1:], right[1:]
    np.testing.assert_array_equal(out[:6, :WIDTH], [a + b, a - b, a * b, a * 3, np.maximum(a, b), 0 * a + 7])
    np.testing.assert_allclose(out[6, :WIDTH], np.exp(a, dtype=float), rtol=1e-5)
    np.testing.assert_allclose(out[7, :WIDTH], np.log(b, dtype=float), atol=1e-5)
    assert np.isnan(out[:, WIDTH]).all()


def test_exp_vanishes_far_below_zero_and_larger_takes_either_side():
    left = np.resize(np.array([-np.inf, -1e30, -200], "f"), WIDTH + 1)
    every_operation(left, np.full(WIDTH + 1, -1e3, "f"), out := np.zeros((8, WIDTH + 1), "f"))
    assert ((out[6] >= 0) & (out[6] < 1e-34)).all()
    np.testing.assert_array_equal(out[4, :WIDTH], np.maximum(left[1:], -1e3))


@pytest.mark.parametrize("array", [np.zeros(WIDTH), np.zeros(2 * WIDTH, "f")[::2]])
def test_an_array_of_another_type_or_layout_does_not_compile(array):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda values: store(values, 0, spread(1)))(array)
