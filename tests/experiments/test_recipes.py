"""Recipes end to end, on a miniature synthetic tree in Aurora-2's layout."""

import csv
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import mmf
from mmf.corpora import aurora2
from mmf.errors import SettingError
from mmf.experiments.recipe import read_recipe
from mmf.experiments.snr_surface import best_subset
from mmf.experiments.stages import Runner, Stage
from mmf.runtime.parallel import Workers

RECIPES = Path(__file__).parents[2] / "recipes"
RECIPE = """
experiment = "multiple-model"
methods = ["mtr", "paper"]
{keys}
[aurora2]
root = "{root}"
noises = "{root}/Noises"
[training]
states = 8
snrs_db = [10]
selected_passes = 1
[training.schedule]
passes = [3, 2]
word_gaussians = [1, 2]
silence_gaussians = [1, 2]
[training.listening.features]
etsi = true
low_hz = 64
high_hz = 4000
"""


def write_raw(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    (samples * 32767).astype(">i2").tofile(path)


@pytest.fixture(scope="module")
def tree(synthetic, tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("aurora"), np.random.default_rng(0)
    noises = {}
    for index, name in enumerate(aurora2.NOISES["A"] + aurora2.NOISES["B"]):
        noises[name] = synthetic.noise("white", 4, rng) + 0.03 * np.sin(np.arange(32000) * 0.3 * (index + 1))
        write_raw(root / f"Noises/{name}.raw", noises[name])
    inventory = dict(zip("Z1O", synthetic.WORDS.values(), strict=True))
    strings = ["".join(letters) for length in (2, 3) for letters in itertools.product(inventory, repeat=length)]
    speech = {string: synthetic.say(string, rng, inventory) * 0.5 for string in strings}

    def fill(folder, names, noise=None, snr_db=None):
        for position, string in enumerate(names):
            samples = speech[string] if snr_db is None else mmf.mix(speech[string], noises[noise], snr_db, 8000)
            write_raw(root / "SpeechData" / folder / f"{'MF'[position % 2]}AH_{string}A.08", samples)

    fill("train/clean", strings[3:])
    for number, noise in enumerate(aurora2.NOISES["A"], 1):
        fill(f"train/clean{number}", strings[2 + number :: 8])
        for snr_db in (20, 15, 10, 5):
            fill(f"train/n{number}_snr{snr_db}", strings[2 + number + snr_db // 5 :: 8], noise, snr_db)
    for test_set, names in aurora2.NOISES.items():
        for number, noise in enumerate(names, 1):
            fill(f"TEST{test_set}/CLEAN{number}", strings[:3])
            for snr_db in (20, 15, 10, 5, 0, -5):
                fill(f"TEST{test_set}/N{number}_SNR{snr_db}", strings[:3], noise, snr_db)
    return root


def recipe(folder, tree, keys="", old="", new=""):
    folder.mkdir(exist_ok=True)
    (folder / "r.toml").write_text(RECIPE.format(root=tree, keys=keys).replace(old, new))
    return ["run", folder / "r.toml", "--out", folder / "out"]


def table(folder, name):
    return list(csv.DictReader((folder / f"out/{name}.csv").read_text().splitlines()))


def stages(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "stages").glob("[!.]*")}


def kinds(names):
    return sorted(name.split("-")[0] for name in names if not name.startswith("decode"))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def finished(tree, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    cli(*recipe(folder, tree), "--jobs", 1)
    return folder


def test_names_and_mlfs_give_the_words(tree, tmp_path):
    folder = tree / "SpeechData/TESTA/CLEAN1"
    assert {each.id: each.text for each in aurora2.utterances(folder)}["CLEAN1/MAH_ZOA"] == "zero oh"
    (tmp_path / "words.mlf").write_text('#!MLF!#\n"*/MAH_ZOA.lab"\nsil\nnine\nsp\noh\nsil\n.\n')
    assert [each.text for each in aurora2.utterances(folder, (tmp_path / "words.mlf",))] == [
        "zero one",
        "nine oh",
        "zero zero",
    ]


def test_every_table_and_figure(finished, tree, cli, tmp_path):
    shutil.copytree(finished / "stages", tmp_path / "stages")
    keys = 'by_snr = ["reference", "cmvn-mtr", "clean-trained"]\noracles = true\n'
    keys += 'weights = [0, 0.4]\nsnr_estimators = ["detector", "wada"]'
    cli(*recipe(tmp_path, tree, keys, '"paper"]', '"paper", "select"]'), "--jobs", 1)
    mtr, paper, _ = table(tmp_path, "table2")
    assert float(paper["A"]) < 10
    assert float(paper["average"]) == pytest.approx(sum(float(paper[name]) for name in "AABBC") / 5, abs=0.01)
    assert all(float(row[row["test noise"]]) == 100 for row in table(tmp_path, "table1"))
    assert table(tmp_path, "weights")[1]["average"] == table(tmp_path, "estimators")[0]["average"] == paper["average"]
    assert table(tmp_path, "fig5")[0]["A"] == mtr["A"]
    clean_trained = table(tmp_path, "by-snr-clean-trained")
    assert [float(row["clean"]) for row in clean_trained] == [0] * 10
    assert sum(float(row["−5 dB"]) for row in clean_trained) > 100
    assert float(table(tmp_path, "by-snr-reference")[0]["20 dB"]) == 0
    assert all((tmp_path / f"out/{name}.png").read_bytes().startswith(b"\x89PNG") for name in ("fig5", "by-snr"))


def test_the_snr_surface(finished, tree, cli, tmp_path):
    shutil.copytree(finished / "stages", tmp_path / "stages")
    cli(
        *recipe(tmp_path, tree, "snrs_db = [-8, 10]", '"multiple-model"\nmethods = ["mtr", "paper"]', '"snr-surface"'),
        "--jobs",
        1,
    )
    matched = [float(row["10"]) for row in table(tmp_path, "fig2") if float(row["training SNR"]) == 10]
    assert matched == [0] * 4
    assert table(tmp_path, "fig4")[1]["car"] == "'-8 10"


def test_the_exhaustive_search_uses_each_test_snrs_nearest_set():
    surface = np.array([[1.0, 5, 9, 0], [4, 2, 3, 9], [9, 9, 1, 2], [9, 9, 9, 1]])
    assert best_subset(surface, [0, 4, 10, 20], 1) == (3.75, [0])
    assert best_subset(surface, [0, 4, 10, 20], 2) == (2.25, [0, 10])


def test_hmmlearn_trains_working_models(finished, tree, cli, tmp_path):
    shutil.copytree(finished / "stages", tmp_path / "stages")
    cli(*recipe(tmp_path, tree, 'trainer = "hmmlearn"'), "--jobs", 1)
    assert kinds(stages(tmp_path).keys() - stages(finished).keys()).count("selected_set") == 4
    assert float(table(tmp_path, "table2")[1]["A"]) < 10


def test_a_change_redoes_only_what_depends_on_it(synthetic, finished, tree, cli, tmp_path):
    shutil.copytree(finished / "stages", tmp_path / "stages")
    copy = shutil.copytree(tree, tmp_path / "tree")

    def redone(*change):
        before = stages(tmp_path)
        cli(*recipe(tmp_path, copy, *change), "--jobs", 1)
        return dict(stages(tmp_path).items() - before.items())

    decodes = sum(name.startswith("decode") for name in stages(tmp_path))
    assert redone() == {}
    assert [name[:6] for name in redone("penalties = {paper = 99}")] == ["decode"] * (decodes // 2)
    assert kinds(redone("", "snrs_db = [10]", "snrs_db = [10, 5]")) == ["gather"] + ["selected_set"] * 4
    write_raw(copy / "Noises/car.raw", synthetic.noise("hiss", 2, np.random.default_rng(0)))
    assert kinds(redone()) == ["aurora_noise", "gather", "gather", "selected_set"]


def test_a_killed_run_resumes_and_more_jobs_give_the_same_tables(finished, tree, cli, tmp_path):
    command = [sys.executable, "-m", "mmf", *map(str, recipe(tmp_path, tree)), "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as running:
        wait_for(lambda: "selected_set" in kinds(stages(tmp_path)))
        os.killpg(running.pid, signal.SIGKILL)
    kept = stages(tmp_path)
    assert not (tmp_path / "out").exists()
    cli(*recipe(tmp_path, tree), "--jobs", 2)
    assert kept.items() < stages(tmp_path).items()
    assert (tmp_path / "out/README.md").read_text() == (finished / "out/README.md").read_text()
    for manifest in (finished / "stages").glob("*/manifest.json"):
        assert (tmp_path / manifest.relative_to(finished)).read_bytes() == manifest.read_bytes()


def test_a_dask_cluster_survives_losing_a_worker(finished, tree, cli, tmp_path):
    def start(program, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            *arguments,
        ]
        processes.append(
            subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL, cwd=tmp_path)
        )

    processes, notice = [], tmp_path / "scheduler.json"
    try:
        start("scheduler", "--port", "0", "--scheduler-file", notice)
        address = wait_for(lambda: notice.exists() and re.search(r"tcp://127.0.0.1:\d+", notice.read_text()))[0]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        command = [sys.executable, "-m", "mmf", *map(str, recipe(tmp_path, tree)), "--scheduler", address]
        processes.append(running := subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_for(lambda: any(name.startswith("decode") for name in stages(tmp_path)))
        processes[1].kill()
        assert not (tmp_path / "out").exists()
        assert running.wait(120) == 0
        assert (tmp_path / "out/README.md").read_text() == (finished / "out/README.md").read_text()
        batch = ("recognize", tree / "SpeechData/TESTC", "--method", "paper")
        assert cli(*batch, "--scheduler", address).stdout == cli(*batch).stdout
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("methods", "metods", "unknown key `metods`"),
        ("low_hz", "lo_hz", "training.listening.features.lo_hz"),
        ('"paper"', '"papr"', "papr"),
        ("states = 8", 'states = "many"', "training.states"),
        ("experiment", "experimnt", "experimnt"),
        ("[aurora2]", "penalty_sweep = [1]\n[aurora2]", "development"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, old, new, named):
    with pytest.raises(SettingError, match=named):
        read_recipe(recipe(tmp_path, "x", "", old, new)[1])


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_committed_recipes_are_valid(path):
    experiment, settings = read_recipe(path)
    assert type(settings).__module__.startswith(experiment.__name__)


def _note(out, **_):
    (out / "note").touch()


def test_a_resumed_run_says_once_what_it_reuses(tmp_path, caplog):
    first = Stage(_note, number=1)
    caplog.set_level("INFO", "mmf")
    Runner(tmp_path, Workers()).run([first])
    resumed = Runner(tmp_path, Workers())
    for _ in range(2):
        resumed.run([Stage(_note, after=first)])
    running = "running 1 stage(s): note"
    assert caplog.messages == [running, f"reusing 1 finished stage(s) in {tmp_path}: note", running]
