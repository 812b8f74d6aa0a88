"""The real wav2vec2 and Whisper, from the Hugging Face hub, behind the hook; and the recipe that scores them."""

import csv
from pathlib import Path

import pytest
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

import mmf
from mmf.audio import open_audio
from mmf.corpora import splits
from mmf.errors import ModelError
from mmf.experiments.asr_hook import HookRecipe, HookTrial, run
from mmf.experiments.asr_hook.transcription import scorable
from mmf.experiments.mixtures import choose_utterances, noisy_passage, passages
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.integrations.hook import Hook
from mmf.runtime.parallel import Workers

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "mmf/samples/rumble-5dB.wav"


def test_the_documented_hooks_recognise_noisy_speech(integration_examples, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("\n".join(integration_examples("The hook")), names)
    whisper, _, _ = capsys.readouterr().out.splitlines()
    with (ROOT / "mmf/samples/manifest.csv").open() as manifest:
        (said,) = (scorable(row["text"]) for row in csv.DictReader(manifest) if row["path"] == "rumble-5dB.wav")
    assert scorable(whisper) == said
    clip = {"array": open_audio("mmf/samples/quiet.wav").mono(), "sampling_rate": 8000}
    column = KeyDataset([{"audio": clip | {"name": name}} for name in "ab"], "audio")
    heard = [(each["name"], scorable(each["text"])) for each in names["wav2vec2"](column, batch_size=2)]
    assert heard == [(["a"], "4 1 5 2"), (["b"], "4 1 5 2")]


@pytest.mark.xfail(reason="wav2vec2 makes five errors on this clip, raw or through the hook")
def test_the_hook_helps_wav2vec2_on_the_documented_clip():
    hook, path = Hook(pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")), SAMPLE
    raw, hooked = hook.recognizer(open_audio(path).mono(16000))["text"], hook(path)["text"]
    assert mmf.score("6 2 7 4", scorable(hooked)).errors < mmf.score("6 2 7 4", scorable(raw)).errors


@pytest.mark.parametrize(
    ("spoken", "written", "expected"),
    [
        ("oh seven nine two two", " 07922.", "0 7 9 2 2"),
        ("ENTER FIFTY ONE FIFTY SIX", "Enter 51-56!", "enter 5 1 5 6"),
        ("march third nineteen twenty eight", "March 3rd, 1928", "march 3 1 9 2 8"),
        ("one thousand", "1,000", "1 0 0 0"),
        ("enter one", "Enter 1.", "enter 1"),
        ("one five two one three", "1.5.2.13", "1 5 2 1 3"),
        ("mister smith won't", "Mr. Smith won't.", "mister smith will not"),
    ],
)
def test_ways_of_writing_the_same_words_score_alike(spoken, written, expected):
    assert scorable(spoken) == scorable(written) == expected


def test_the_utterances_are_spread_over_the_right_speakers_and_spell_nothing(corpora):
    chosen = choose_utterances("test", "an4", 56, 0)
    assert sorted(each.speaker for each in chosen) == sorted(2 * splits.AN4_TEST_SPEAKERS)
    assert chosen == choose_utterances("test", "an4", None, 0)[:56]
    assert min(len(word) for each in chosen for word in each.text.split()) > 1
    first = next(passages(chosen, 0))
    assert {noisy_passage(first, place, "development", 5, 0)[0] for place in range(4)} == set(splits.DEVELOPMENT_NOISES)


def test_passages_keep_every_word_within_their_window(corpora):
    chosen = choose_utterances("test", "an4", 84, 0)
    joined, seconds = list(passages(chosen, 20, 0.5)), sum(len(each.open().mono()) for each in chosen) / 16_000
    assert sorted(" ".join(each.text for each in joined).split()) == sorted(" ".join(u.text for u in chosen).split())
    assert len(joined) < 60 and max(len(each.samples) for each in joined) <= 20 * 16_000
    assert sum(len(each.samples) for each in joined) / 16_000 == pytest.approx(2 * seconds, abs=0.01)


def test_the_recipe_transcribes_each_distinct_clip_once(corpora, tmp_path):
    trial = HookTrial("facebook/wav2vec2-base-960h", "an4", ("clean", 0), utterances=1)
    run(HookRecipe((trial,), "development"), Runner(tmp_path / "stages", Workers()), Report(tmp_path, "trial"))
    clean, noisy = csv.DictReader((tmp_path / "wav2vec2-base-960h-float32-an4.csv").read_text().splitlines())
    assert (clean["untouched"], float(clean["WER"]), noisy["untouched"]) == ("1", 0, "0")
    assert float(noisy["change"]) == pytest.approx(float(noisy["WER"]) - float(noisy["raw WER"]), abs=0.11)
    assert len(list((tmp_path / "stages").iterdir())) == 3


def test_a_model_that_cannot_be_loaded_is_named(corpora, tmp_path):
    recipe = HookRecipe((HookTrial(str(tmp_path), "an4", ("clean",), utterances=1),), "development")
    with pytest.raises(ModelError, match="cannot be loaded"):
        run(recipe, Runner(tmp_path / "stages", Workers()), Report(tmp_path, "trial"))
