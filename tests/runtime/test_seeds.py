import zlib

import numpy as np

from mmf.runtime.seeds import seeded


def test_the_draws_that_fix_the_benchmark_and_mixtures_stay_as_they_are():
    assert seeded(3, "car", 5.0).random() == np.random.default_rng([3, zlib.crc32(b"car"), zlib.crc32(b"5.0")]).random()
    assert seeded(3, b"ab").random() == np.random.default_rng([3, 97, 98]).random()
