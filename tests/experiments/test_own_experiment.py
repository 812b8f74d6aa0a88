"""A recipe on a researcher's own words, noises and code, all synthetic."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from mmf.errors import MmfError
from mmf.experiments.recipe import run_recipe
from mmf.runtime.parallel import Workers

RECIPE = """
experiment = "multiple-model"
methods = ["mtr", "same", "mirrored", "guess"]
[own_data]
training = "train"
test = "test"
known_noises = "known"
unknown_noises = "white.wav"
speeds = [1]
[own_methods]
same = {front_end = "my_own:same"}
mirrored = {front_end = "my_own:mirror"}
guess = {recognize = "my_own:guess"}
[training]
states = 6
schedule = {passes = [3], word_gaussians = [1], silence_gaussians = [1]}
"""
CODE = """
import numpy as np
same = lambda samples, rate: samples
mirror = lambda samples, rate: samples * (-1) ** np.arange(len(samples))  # only a model trained on it can follow
guess = lambda recognizer, samples, rate: "UP"
"""


@pytest.fixture(scope="module")
def folder(synthetic, tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("own"), np.random.default_rng(0)
    for part, takes in (("train", 5), ("test", 1)):
        for word in synthetic.WORDS:
            (root / part / word).mkdir(parents=True)
            for take in range(takes):
                soundfile.write(root / part / word / f"{take}.wav", synthetic.say([word], rng), synthetic.RATE)
    (root / "known").mkdir()
    for name in ("known/rumble", "known/hiss", "white"):
        soundfile.write(root / f"{name}.wav", synthetic.noise(Path(name).name, 6, rng), synthetic.RATE)
    return root


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def table(recipe=RECIPE, code=CODE):
        sys.modules.pop("my_own", None)
        Path("my_own.py").write_text(code)
        Path("own.toml").write_text(recipe)
        run_recipe(Path("own.toml"), Path("out"), Path("stages"), Workers(1))
        return {row["method"]: row for row in csv.DictReader(Path("out/table2.csv").read_text().splitlines())}

    return table


def test_own_data_and_code_give_the_usual_table(run):
    rows = run()
    mtr = {name: float(rows["mtr"][name]) for name in ("A", "B", "C", "average")}
    assert mtr["A"] < 20
    assert mtr["average"] == pytest.approx(np.mean([mtr[name] for name in "AABCC"]), abs=0.01)
    assert [rows[name]["average"] for name in ("same", "guess")] == [rows["mtr"]["average"], "66.67"]
    assert float(rows["mirrored"]["A"]) < 20 and rows["mirrored"]["average"] != rows["mtr"]["average"]
    assert run(code=CODE.replace("UP", "nothing"))["guess"]["average"] == "100.0"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('test = "test"', 'test = "train"', "in the training data too"),
        ('"white.wav"', '"known/hiss.wav"', "hiss is among the known noises"),
        ("my_own:mirror", "my_own:missing", "my_own:missing"),
        ("my_own:mirror", "my_own", "own_methods.mirrored.front_end"),
        ("[own_methods]", "[own_methods]\npaper = {}", "a name of its own"),
        ("[own_data]", "penalty_sweep = [0]\n[own_data]", "development"),
    ],
)
def test_a_mistake_is_named(run, old, new, named):
    with pytest.raises(MmfError, match=named):
        run(RECIPE.replace(old, new))


def test_a_function_that_returns_nothing_is_named(run):
    with pytest.raises(MmfError, match="my_own:same: must return finite mono samples"):
        run(code=CODE + "same = lambda samples, rate: None")
