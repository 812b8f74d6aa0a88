import io
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import tracemalloc
from itertools import repeat
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import mmf
from mmf.audio import resample
from mmf.audio.pipe import AudioPipe, Layout
from mmf.errors import AudioError, SettingError
from mmf.formats.manifest import read_manifest

DEMO = read_manifest(Path(mmf.__file__).parent / "samples/manifest.csv")
CLIPS = [each.open().mono() for each in DEMO]
TEXTS = [each.text for each in DEMO]
STARTS = np.cumsum([0, *map(len, CLIPS)]) / 8000
PCM = np.round(np.concatenate(CLIPS) * 32768).astype("<i2")
RECOGNIZER = mmf.Recognizer.load()
LIVE = [sys.executable, "-m", "mmf", "recognize", "-"]


def finals(chunks, rate=8000, recognizer=RECOGNIZER, **options):
    results = recognizer.listen(rate, **options).follow(chunks)
    return [result for result in results if result.final and (result.words or result.rejected)]


def wav_bytes(samples=PCM, rate=8000, subtype="PCM_16", form="WAV"):
    soundfile.write(content := io.BytesIO(), samples, rate, subtype, format=form)
    return content.getvalue()


def read_pipe(data, raw=None):
    pipe = AudioPipe(io.BufferedReader(io.BytesIO(data), 7), raw)
    return pipe.layout, np.concatenate(list(pipe.blocks()))


@pytest.mark.parametrize("method", ["best", "paper"])
def test_each_utterance_gets_its_words_times_and_model_set_promptly(method):
    recognizer = mmf.Recognizer.load(method=method)
    results = finals([PCM], recognizer=recognizer)
    assert [result.text for result in results] == TEXTS
    for result, clip, start in zip(results, CLIPS, STARTS, strict=False):
        alone = recognizer.recognize(clip, 8000)
        assert [word.start - start for word in result.words] == pytest.approx([w.start for w in alone.words], abs=0.1)
        spoken_until = RECOGNIZER.recognize(clip, 8000).words[-1].end  # in loud noise, Gaussians end a word early
        assert result.decided_at - start - spoken_until < 0.6
    assert [result.model_set.snr_db for result in results[1:]] == pytest.approx([20, 10, 5], abs=3)


def test_partial_results_come_while_the_words_are_spoken():
    *partials, final = RECOGNIZER.listen(8000).follow([CLIPS[1]])
    assert (final.final, any(result.final for result in partials)) == (True, False)
    assert partials[0].decided_at < final.words[1].end
    assert "nine zero" in [result.text for result in partials]


@settings(max_examples=6)
@given(st.lists(st.integers(0, 9000), min_size=1, max_size=6).filter(any), st.sampled_from([8000, 22050]))
def test_chunk_size_changes_nothing(sizes, rate):
    samples = resample(np.concatenate(CLIPS[2:]), 8000, rate)
    cuts = np.cumsum(np.resize(sizes, len(samples)))
    listener = RECOGNIZER.listen(rate)
    assert list(listener.follow(np.split(samples, cuts[cuts < len(samples)]))) == list(listener.follow([samples]))


def test_bytes_stereo_and_a_reused_buffer_give_the_same_results():
    def reusing(buffer):
        for first in range(0, len(PCM) - len(buffer), len(buffer)):
            buffer[:] = PCM[first : first + len(buffer)] / 32768
            yield buffer

    expected, data, stereo = finals([PCM]), PCM.tobytes(), np.stack([PCM, PCM])
    assert finals(data[first : first + 333] for first in range(0, len(data), 333)) == expected
    assert finals(reusing(np.empty(50, np.float32)))[:3] == expected[:3]
    assert finals([stereo.T[:1], stereo[:, 1:5000], stereo.T[5000:]], channels=2) == expected


def test_a_users_own_words_need_no_network(toy_corpus, toy_database):
    utterances = read_manifest(toy_corpus / "test.csv")[::2]
    chunks = [np.pad(each.open().mono(), (0, 4000)) for each in utterances]
    results = finals(chunks, recognizer=mmf.Recognizer.load(toy_database))
    assert " ".join(result.text for result in results) == " ".join(each.text for each in utterances)


def test_silence_noise_and_nothing_give_no_words(synthetic):
    noise = synthetic.noise("white", 5, np.random.default_rng(0))
    assert finals([]) == finals([PCM[:10]]) == finals([np.zeros(20000), noise, np.zeros(0)]) == []


def test_speech_without_a_pause_is_cut_between_words_in_bounded_memory():
    words = RECOGNIZER.recognize(CLIPS[1], 8000).words
    tight = CLIPS[1][round(words[0].start * 8000) - 400 : round(words[-1].end * 8000) + 400]
    assert " ".join(result.text for result in finals(repeat(tight, 14))) == " ".join([TEXTS[1]] * 14)
    tracemalloc.start()
    finals(repeat(np.zeros(80000, np.float32), 30))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6  # the audio is 10 MB


def test_a_grammar_waits_for_the_rest_and_rejects_the_wrong_length():
    words = RECOGNIZER.recognize(CLIPS[1], 8000).words
    middle = round((words[1].end + words[2].start) * 4000)
    hesitant = np.insert(CLIPS[1], middle, np.tile(CLIPS[1][:1600], 4))
    assert [result.text for result in finals([hesitant])] == ["nine zero", "six three"]
    results = finals([hesitant, CLIPS[2], CLIPS[3]], grammar=mmf.Grammar(length=4))
    assert [(result.text, result.rejected) for result in results] == [(TEXTS[1], False), ("", True), (TEXTS[3], False)]


def test_bad_chunks_and_settings_are_refused():
    for chunk, cause in ((np.zeros((99, 2)), "channels=1"), ([np.nan], "NaN"), (["a"], "array of samples")):
        with pytest.raises(AudioError, match=cause):
            RECOGNIZER.listen(8000).process(chunk)
    for options in ({"pause": 0}, {"channels": 0}, {"grammar": "1234"}):
        with pytest.raises(SettingError):
            RECOGNIZER.listen(8000, **options)


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_a_pipe_reads_as_libsndfile_reads_the_file(form, subtype):
    data = wav_bytes(np.random.default_rng(0).uniform(-1, 1, (333, 3)), 11025, subtype, form)
    layout, samples = read_pipe(data)
    assert layout[:2] == (11025, 3)
    assert np.array_equal(samples, soundfile.read(io.BytesIO(data), dtype="float32")[0])


@pytest.mark.parametrize("length", [0, 1000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wrong_length_in_the_header_is_ignored(length):
    data = bytearray(wav_bytes())
    data[4:8], data[40:44] = struct.pack("<I", min(length + 36, 0xFFFFFFFF)), struct.pack("<I", length)
    assert np.array_equal(read_pipe(data)[1][:, 0] * 32768, PCM)


def test_tags_and_a_second_header_are_not_samples():
    data = bytearray(wav_bytes() + b"LIST\4\0\0\0INFO")
    data[4:8] = struct.pack("<I", len(data) - 8)
    assert np.array_equal(read_pipe(data + wav_bytes() + data)[1][:, 0] * 32768, np.tile(PCM, 3))
    assert np.array_equal(read_pipe(PCM.byteswap().tobytes(), Layout(8000, 1, "s16be"))[1][:, 0] * 32768, PCM)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (PCM.tobytes(), "no WAV header: give raw samples' --rate"),
        (wav_bytes(form="FLAC"), "ffmpeg"),
        (wav_bytes(subtype="IMA_ADPCM"), "compressed"),
        (wav_bytes()[:30], "ends inside"),
        (wav_bytes(rate=4000), "4000 Hz"),
        (wav_bytes() + wav_bytes(rate=16000), "second WAV header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pipe_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(AudioError, match=cause):
        read_pipe(data)


@pytest.mark.parametrize(
    "writer",
    [
        "sox -V1 -t s16 -r 8000 -c 1 - -t wav -b 24 -",
        "ffmpeg -v error -f s16le -ar 8000 -i - -c:a pcm_f32le -f wav -",
    ],
)
def test_the_headers_of_real_programs(writer):
    if not shutil.which(writer.split()[0]):
        pytest.skip("the program is not installed")
    data = subprocess.run(writer.split(), input=PCM.tobytes(), capture_output=True, check=True).stdout
    assert np.array_equal(read_pipe(data)[1][:, 0] * 32768, PCM)


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_the_command_answers_before_the_stream_ends_and_stops_quietly(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # even in a background job
    with subprocess.Popen([*LIVE, "--rate", "8000"], **pipes, env=buffered, **interruptible) as process:
        process.stdin.write(PCM[:20000].tobytes())
        process.stdin.flush()
        assert process.stdout.readline() == f"stdin-000001 {TEXTS[0]}\n".encode()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(PCM[20000:45000].tobytes())
            process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (130 if ending == "interrupt" else 1, b"")


def test_the_command_gives_partial_and_rejected_results(cli, tmp_path):
    (path := tmp_path / "stream.wav").write_bytes(wav_bytes())
    with path.open("rb") as stream:
        output = cli("recognize", "-", "--format", "jsonl", "--partial", "--length", 4, stdin=stream).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert (rows[0]["id"], rows[0]["final"]) == ("stdin-000001", False)
    assert [row["rejected"] for row in rows if "match" in row] == [False, False, True, False]
    assert "are for a stream" in cli("recognize", path, "--rate", 8000, status=1).stderr


def test_a_split_recording_gives_each_utterance_a_result(cli, tmp_path):
    soundfile.write(path := tmp_path / "day.flac", np.tile(PCM, 4), 8000)
    assert "add --split" in cli("recognize", path, "--length", 4, status=1).stderr
    lines = cli("recognize", path, "--length", 4, "--split").stdout.splitlines()
    wanted = [text if len(text.split()) == 4 else "" for text in TEXTS * 4]
    assert lines == [f"day-{number:06} {text}".rstrip() for number, text in enumerate(wanted, 1)]
    (tmp_path / "parts.csv").write_text(f"id,path,start,end\nsecond,day.flac,{STARTS[1]},{STARTS[2]}\n")
    marks = cli("recognize", tmp_path / "parts.csv", "--split", "--format", "ctm", "--by-recording").stdout
    rows = [line.split() for line in marks.splitlines()]
    assert [(row[0], row[4]) for row in rows] == [("day", word) for word in TEXTS[1].split()]
    assert all(STARTS[1] < float(row[2]) < STARTS[2] for row in rows)
