import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

import mmf
from mmf.formats.manifest import read_manifest
from tests import kaldi_tools
from tests import synthetic as synthetic_sounds

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_handlers_left_by_commands(monkeypatch):
    monkeypatch.setattr(logging.getLogger("mmf"), "handlers", [])


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora; tests that take it are skipped without one."""
    if not os.environ.get("MMF_CORPORA"):
        pytest.skip("MMF_CORPORA is not set")
    return Path(os.environ["MMF_CORPORA"]).absolute()


@pytest.fixture(scope="session")
def synthetic():
    """Makers of synthetic words, talk and noise."""
    return synthetic_sounds


@pytest.fixture(scope="session")
def demo():
    """The utterances that come with the package."""
    return read_manifest(ROOT / "mmf/samples/manifest.csv")


@pytest.fixture(scope="session")
def kaldi():
    """Runs one of Kaldi's programs; tests that take it are skipped without them."""
    if not shutil.which("copy-feats"):
        pytest.skip("Kaldi's programs are not on PATH")
    return kaldi_tools.kaldi


@pytest.fixture(scope="session")
def frames_seen_by_kaldi(kaldi):
    return kaldi_tools.frames_seen_by_kaldi


@pytest.fixture(scope="session")
def validate_data_dir():
    return kaldi_tools.validate_data_dir


@pytest.fixture(scope="session")
def integration_examples():
    """The Python examples under some headings of docs/integrations.md."""

    def under(*headings):
        sections = (ROOT / "docs/integrations.md").read_text().split("\n## ")
        text = "".join(section for section in sections if section.startswith(headings))
        return re.findall(r"```python\n(.*?)```", text, re.DOTALL)

    return under


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "mmf", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        done.stderr = re.sub("mmf: (compiling .*|.* min left)\n", "", done.stderr)  # said by a first or slow run
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def toy_corpus(synthetic, tmp_path_factory):
    """A folder with `train.csv`, `test.csv` (noisy) and `noise/`, all synthetic."""
    folder, rng = tmp_path_factory.mktemp("toy"), np.random.default_rng(0)
    (folder / "noise").mkdir()
    for name in ("rumble", "hiss"):
        soundfile.write(folder / f"noise/{name}.wav", synthetic.noise(name, 8, rng), synthetic.RATE)
    for part, count in (("train", 24), ("test", 8)):
        rows = ["path,text"]
        for index, words in enumerate(synthetic.sentences(count, rng)):
            samples = synthetic.say(words, rng)
            if part == "test":
                samples = mmf.mix(samples, synthetic.noise(("rumble", "hiss")[index % 2], 4, rng), 10, synthetic.RATE)
            soundfile.write(folder / f"{part}{index}.wav", samples, synthetic.RATE)
            rows.append(f"{part}{index}.wav,{' '.join(words)}")
        (folder / f"{part}.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def toy_database(toy_corpus, cli):
    arguments = ("--noise", toy_corpus / "noise", "--network-steps", 0, "--jobs", 1)
    cli("train", toy_corpus / "train.csv", *arguments, "--out", toy_corpus / "db")
    return toy_corpus / "db"
