"""The learned estimator's bands, and the a priori SNR paper's recipe."""

import csv

import numpy as np

from mmf.enhancement.bands import BANDS, BINS, to_bands, to_bins
from mmf.experiments.recipe import run_recipe
from mmf.runtime.parallel import Workers


def test_bands_keep_all_the_power_and_spread_a_flat_value_evenly():
    power = np.random.default_rng(0).random((3, BINS), np.float32)
    np.testing.assert_allclose(to_bands(power).sum(axis=1), power.sum(axis=1), rtol=1e-5)
    np.testing.assert_array_equal(to_bands(power)[:, 1:46], power[:, 2:47])
    np.testing.assert_array_equal(to_bins(np.full((1, BANDS), 2, np.float32), 129), np.full((1, 129), 2))


def test_the_wiener_recipe_writes_its_tables_and_figures(corpora, tmp_path):
    recipe = tmp_path / "small.toml"
    recipe.write_text(
        'experiment = "wiener"\nsplit = "development"\nnoises = ["white"]\nsnrs = [0]\n'
        'figure_noise = "white"\nfigure_snr = 5\n'
    )
    run_recipe(recipe, tmp_path / "out", tmp_path / "stages", Workers())
    (row,) = csv.DictReader((tmp_path / "out/segmental-snr.csv").read_text().splitlines())
    assert all(float(row[method]) > float(row["noisy"]) + 3 for method in ("dd", "tsnr", "mtsnr", "noncausal", "best"))
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"traces", "spectrograms"}
