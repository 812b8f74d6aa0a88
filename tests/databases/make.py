"""Makes the stored databases of a format version, from the synthetic language: `python -m tests.databases.make`.

Run it once for each new version. The databases of earlier versions stay as they were written.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmf import FrontEnd
from mmf.database import FORMAT_VERSION
from mmf.database.exemplars import Exemplars
from mmf.training.builder import train_database
from mmf.training.new_noise import add_noise_type
from mmf.training.settings import NetworkSettings, TrainingSettings
from mmf.training.speech import at_speeds
from tests import synthetic

KEPT_EXEMPLARS = 8

if __name__ == "__main__":
    folder, rng = Path(__file__).parent / f"version{FORMAT_VERSION}", np.random.default_rng(0)
    folder.mkdir()
    noises = {name: synthetic.noise(name, 8, rng) for name in ("rumble", "hiss")}
    examples = [
        example
        for index, words in enumerate(synthetic.sentences(30, rng))
        for example in at_speeds(str(index), words, synthetic.say(words, rng), synthetic.RATE, [1], 0)
    ]
    settings = TrainingSettings(states=8, snrs_db=(5, 20), network=NetworkSettings(steps=200, width=16))
    database = train_database(examples, {"rumble": [noises["rumble"]]}, settings).database
    database = add_noise_type(database, "hiss", [noises["hiss"]])
    few = Exemplars(*(array[:KEPT_EXEMPLARS] for array in vars(database.exemplars).values()))
    replace(database, exemplars=few).save(folder / "words")
    FrontEnd.train(noises, synthetic.RATE, preprocessing="mtsnr").save(folder / "noises")
