import numpy as np
import pytest


@pytest.fixture(scope="session")
def toy_material(synthetic):
    """Synthetic talk, with white noise for its scenes, a click for its events and a tone for its music."""
    from mmf.training.material import Material

    hiss, time = np.random.default_rng(0).standard_normal(32_000, np.float32), np.arange(32_000, dtype=np.float32)
    talk = [np.pad(synthetic.talk(3, seed), 4000) for seed in (0, 1)]
    return Material.collect(talk, [hiss], [hiss * (time % 8000 < 400)], [np.sin(time * 0.4)])
