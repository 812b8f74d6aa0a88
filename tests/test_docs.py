"""Runs the manual's examples. Those that need Kaldi, PyTorch or a model from the hub are with those programs' tests."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from mmf.cli import app
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import write_directory

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLES = ROOT / "mmf/samples"
SHORTCUTS = {"train": ["--network-steps", "0", "--snr", "10"], "train-snr": ["--examples", "6"]}


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture
def users_files(synthetic, tmp_path, monkeypatch, toy_corpus, toy_database):
    """A working folder with the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name in ("mmf/samples", "recordings", "noisy", "calls", "menu", "commands", "clean-speech"):
        shutil.copytree(SAMPLES, name)
    for name in ("call.wav", "talk.wav", "pin.wav", "interview.wav", "meeting.flac"):
        soundfile.write(name, *soundfile.read(SAMPLES / "quiet.wav"))
    for name in ("data", "data/train"):
        write_directory(Path(name), read_input(SAMPLES / "manifest.csv"))
    for name in ("my-noises", "noises"):
        shutil.copy(shutil.copytree(toy_corpus / "noise", Path(name)) / "rumble.wav", f"{name}/forklift.wav")
    for word in synthetic.WORDS:
        Path("my-words", word).mkdir(parents=True)
        for take in range(5):
            soundfile.write(f"my-words/{word}/{take}.wav", synthetic.say([word], rng), synthetic.RATE)
    soundfile.write("workshop.wav", synthetic.noise("white", 5, rng), synthetic.RATE)
    shutil.copytree(toy_database, "my-db")
    Path("interview.txt").write_text("four one five two")
    Path("words.dict").write_text("nginx EH N JH IH N EH K S\n")
    Path("phrases.txt").write_text("up down\nsideways\n")


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "seven three eight five one"),
        ("docs/commands.md", "['quiet']"),
        ("docs/enhancement.md", "True\n"),
        ("docs/grammars.md", "nine zero six three False"),
        ("docs/inputs.md", "four one five two\n"),
        ("docs/live.md", "final seven three eight five one"),
        ("docs/python.md", "['seven', "),
        ("docs/scoring.md", "20.0 1 ['b']"),
        ("docs/snr.md", "\n0.0 2.08"),
    ],
)
def test_the_python_examples_run(page, printed, users_files, capsys):
    exec(blocks(page, "python"), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{name}.md" for name in ("commands", "enhancement", "grammars", "live", "snr", "training"))],
)
def test_the_commands_run(page, users_files):
    commands = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^mmf ([^>\n]*)", blocks(page, "sh"))]
    assert commands
    for command in commands:
        result = CliRunner().invoke(app, [*command, *SHORTCUTS.get(command[0], []), "--jobs", "1"])
        assert result.exit_code == 0, (command, result.stderr, result.exception)


@pytest.mark.parametrize(
    ("names", "printed"),
    [
        ("readme", "seven three eight five one"),
        ("enhancement", "True\n"),
        ("grammars", "nine zero six three False"),
        ("hook", "\n0.0 "),
        ("inputs", "four one five two\n"),
        ("kaldi", "the model for loud hiss\nclip ("),
        ("live", "final seven three eight five one"),
        ("python", "['seven', "),
        ("pytorch", "torch.Size([2, 1, "),
        ("pytorch torchaudio", "torch.Size([2, 1, 40, "),
        ("scoring", "20.0 1 ['b']"),
        ("snr", "\n0.0 2.08"),
    ],
)
def test_programs_from_the_first_manual_run_unchanged(names, printed, users_files, toy_corpus, capsys):
    """Users have copied these, so `tests/programs` is never edited: a change that breaks one breaks theirs."""
    if "torchaudio" in names:
        pytest.importorskip("torchaudio")
    shutil.copy(toy_corpus / "test1.wav", "clip.wav")
    variables = {}
    for name in names.split():
        variables = runpy.run_path(str(ROOT / f"tests/programs/{name}_example.py"), variables)
    assert printed in capsys.readouterr().out


def test_every_command_is_in_the_table():
    listed = re.findall(r"(?m)^\| `mmf ([\w-]+)", (ROOT / "docs/commands.md").read_text())
    assert sorted(listed) == sorted(re.findall(r"(?m)^  ([a-z][\w-]+)  ", CliRunner().invoke(app, ["--help"]).stdout))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], name
