import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
import soundfile

import mmf
from mmf.errors import DataError


def test_known_splices_are_found_in_a_long_recording(synthetic, toy_database):
    rng, parts, times = np.random.default_rng(0), [], []
    said = rng.choice(["up", "down", "sideways"], 70).tolist()
    for word, gap in zip(said, rng.choice([0.05, 0.2, 1, 25], 70, p=[0.4, 0.3, 0.27, 0.03]), strict=True):
        sound = synthetic.say([word], rng)
        loud = np.flatnonzero(np.abs(sound) > 0.05 * sound.max())
        parts += [np.zeros(round(gap * 8000), np.float32), sound[loud[0] : loud[-1]]]
        times.append(np.cumsum([len(part) for part in parts])[-2:] / 8000)
    noisy = mmf.mix(np.pad(np.concatenate(parts), (0, 2000)) * 0.3, synthetic.noise("hiss", 9, rng), 15, 8000)
    words = mmf.Recognizer.load(toy_database).align(noisy, 8000, text=" ".join(said)).words
    assert len(noisy) > 60 * 8000
    assert [word.text for word in words] == said
    np.testing.assert_allclose([word[1:3] for word in words], times, atol=0.1)


def test_typed_words_keep_their_places_around_a_minute_of_untranscribed_talk(best, commands, synthetic):
    aisle, turn, other = (commands[name].open().mono() for name in ("aisle", "turn", "other"))
    aside = np.concatenate([np.tile(other, 20), synthetic.talk(30)])
    words = best.align(np.concatenate([aisle, aside, turn]), 16_000, text="Go to aisle 12. Turn left!").words
    first, last = best.align(aisle, 16_000, text="go to aisle 12"), best.align(turn, 16_000, text="turn left")
    later = (len(aisle) + len(aside)) / 16_000
    assert [word.text for word in words] == ["go", "to", "aisle", "12", "turn", "left"]
    expected = [word.middle for word in first.words] + [word.middle + later for word in last.words]
    assert [word.middle for word in words] == pytest.approx(expected, abs=0.1)


def test_the_words_after_an_unspoken_sentence_find_their_places_again(best, clips, texts):
    unspoken = "the market opens early on weekdays and the buses that stop outside are full"
    text = " ".join([texts[0], unspoken, *[texts[1]] * 6])
    words = best.align(np.concatenate([clips[0], *[clips[1]] * 6]), 8000, text=text).words
    alone, later = best.align(clips[1], 8000, text=texts[1]).words, (len(clips[0]) + 5 * len(clips[1])) / 8000
    assert [word.text for word in words] == text.split()
    assert [word.middle - later for word in words[-4:]] == pytest.approx([word.middle for word in alone], abs=0.1)


def test_a_wrong_word_is_kept_and_doubted(best, clips):
    words = best.align(clips[1], 8000, text="Nine, zero, FOUR, three.").words
    assert [word.confidence > 0.5 for word in words] == [True, True, False, True]
    assert best.align(clips[1], 8000, text="").words == ()


def test_what_cannot_fit_or_be_said_is_refused(best, clips):
    with pytest.raises(DataError, match="too little speech"):
        best.align(clips[1], 8000, text="one " * 40)
    with pytest.raises(DataError, match="too little speech"):
        best.align(np.zeros(8000), 8000, text="one")
    with pytest.raises(DataError, match="no word 'ten'"):
        mmf.Recognizer(best.database, "paper").align(clips[1], 8000, text="nine ten")


def test_sclite_finds_every_aligned_word_in_its_own_segment(clips, texts, cli, tmp_path):
    if not shutil.which("sctk"):
        pytest.skip("sctk is not installed")
    for name in ("long", "untranscribed"):
        soundfile.write(tmp_path / f"{name}.wav", np.concatenate(clips * 5), 8000)
    (tmp_path / "long.txt").write_text("\n".join(texts * 5))
    done = cli("align", tmp_path, status=1)
    assert "untranscribed has no transcript" in done.stderr
    (tmp_path / "hyp.ctm").write_text(done.stdout)
    starts = np.cumsum([0, *map(len, clips)]) / 8000
    segments = product(starts[-1] * np.arange(5), zip(starts, starts[1:], texts, strict=False))
    lines = (
        f"long 1 voice {offset + start:.2f} {offset + end:.2f} {text}\n" for offset, (start, end, text) in segments
    )
    (tmp_path / "ref.stm").write_text("".join(lines))
    command = "sctk sclite -r ref.stm stm -h hyp.ctm ctm -o rsum stdout"
    report = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Sum +\| +20 +85 +\| +85 +0 +0 +0 ", report), report
