"""The SNR estimator and the enhancer on children, high voices, rooms, lone words, music and everyday sounds.

    python benchmarks/hard_cases.py [snr] [enhancer] [--part development] [--models FOLDER...]

A FOLDER holds `snr-default` and `enhancer`; several are compared on the same clips. Adults are LibriSpeech's and AN4's
speakers in equal shares, and children are speechocean762's up to 10 years old. High voices are the children played
1.3 times as fast, and rooms and whispers are synthetic, made as in training.
Half of the clips go through G.712.
"""

from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from harness import parts_parser, publish

from mmf.audio import Noise, Speech, active_level, add_noise, resample, rms_level, through_channel
from mmf.corpora import sentences, speechocean, voices
from mmf.corpora.location import corpus_folder
from mmf.enhancement import EnhancerModel, enhance
from mmf.experiments.real_voices import material
from mmf.files.storage import BUNDLED
from mmf.formats.kaldi import read_table
from mmf.formats.tables import to_markdown
from mmf.snr import estimate_snr
from mmf.snr.estimate import LOWEST_SNR
from mmf.training.augmentation import change_speed, excerpt, reverberate
from mmf.training.snr.mixtures import PAPER_SNRS, mix_globally, trim
from mmf.training.whispers import whispered

RATE, CHANNELS, CLIPS = 16_000, ("none", "g712"), 360
CLEAN_DB, LOSS_DB = 25, 2


def sample(utterances, count):
    chosen = np.random.default_rng(0).permutation(len(utterances))[:count]
    return [(said := utterances[index].open().mono(RATE)) - said.mean() for index in chosen]


@cache
def speech(part):
    an4 = sentences.utterances(part, "an4")
    an4 = [each for each in an4 if part == "test" or each.speaker in voices.AN4_TUNING_SPEAKERS]
    adults = [*islice(cycle(sample(sentences.utterances(part, "librispeech"), 60)), 60), *sample(an4, 60)]
    folder = corpus_folder("speechocean")
    ages = read_table(folder / ("test" if part == "test" else "train") / "spk2age")
    children = sample([each for each in speechocean.utterances(folder, part) if int(ages[each.speaker]) <= 10], 120)
    rng = np.random.default_rng(0)
    return {
        "adults": adults,
        "children": children,
        "high voices": [change_speed(each, 1.3) for each in children],
        "adults in rooms": [reverberate(each, RATE, rng) for each in adults],
        "synthetic whispers": [whispered(each, RATE, rng) for each in adults[::2] + children[::2]],
    }


@cache
def sounds(part):
    places = sentences.noises("unseen" if part == "test" else part, RATE)
    return {
        "noise": [each[turn % len(each)] for turn in range(5) for each in places.values()],
        "events": [each.samples for each in material.events(part) if np.ptp(each.samples) > 0.01],
        "music": [resample(each.samples, each.sample_rate, RATE) for each in material.tunes(part)],
    }


def draws(recordings, noises, count):
    """Speech, prepared noise, its channel, and the generator that chose them."""
    rng = np.random.default_rng(0)
    for index in range(count):
        said, noise, channel = recordings[index % len(recordings)], noises[rng.integers(len(noises))], rng.integers(2)
        while np.ptp(stretch := excerpt(noise, min(len(noise), len(said) + RATE), rng)) < np.ptp(noise) / 100:
            pass  # many events are mostly digital silence
        yield said, Noise.prepare(stretch, RATE, CHANNELS[channel]), CHANNELS[channel], rng


def clean(recordings):
    return [through_channel(each, RATE, CHANNELS[index % 2]) for index, each in enumerate(recordings)]


def snr(part, folders):
    def readings(clips, measure="snr_db"):
        """(folders, clips), with NaN for no speech."""
        found = [[estimate_snr(clip, RATE, estimator=each / "snr-default") for clip in clips] for each in folders]
        return np.array([[getattr(each, measure) for each in row] for row in found], float)

    said, heard = speech(part), sounds(part)
    seconds = [excerpt(trim(each, RATE), RATE, np.random.default_rng(0)) for each in said["adults"]]
    cases = [(voice, each, "noise") for voice, each in (said | {"1 s of adults": seconds}).items()]
    for voice, recordings, noise in [*cases, *(("adults", said["adults"], each) for each in ("events", "music"))]:
        mixed = [
            mix_globally(*drawn, rng.choice(PAPER_SNRS), 0, rng)
            for *drawn, rng in draws(recordings, heard[noise], CLIPS)
        ]
        found = np.nan_to_num(readings([each.samples for each in mixed], "global_snr_db"), nan=LOWEST_SNR)
        yield f"error, dB: {voice} in {noise}", CLIPS, abs(found - [each.global_snr_db for each in mixed]).mean(axis=1)
    for voice in ("adults", "children"):
        clips = [
            add_noise(Speech.prepare(each, RATE, channel), noise, 0, rng).samples
            for each, noise, channel, rng in draws(said[voice], heard["noise"], CLIPS)
        ]
        yield f"no speech found at 0 dB, %: {voice}", CLIPS, 100 * np.isnan(readings(clips)).mean(axis=1)
    for voice, recordings in said.items():
        above = readings(clean(recordings)) > CLEAN_DB
        yield f"clean and above {CLEAN_DB} dB, %: {voice}", len(recordings), 100 * above.mean(axis=1)
    rng = np.random.default_rng(0)
    for noise, recordings in heard.items():
        clips = [excerpt(each, 5 * RATE, rng) for each in islice(cycle(recordings), max(len(recordings), 200))]
        yield f"speech found, %: {noise} alone", len(clips), 100 * np.isfinite(readings(clean(clips))).mean(axis=1)


def enhancer(part, folders):
    def enhanced(samples):
        return [enhance(samples, RATE, model=model) for model in models]

    models, said, heard = [EnhancerModel.load(each / "enhancer") for each in folders], speech(part), sounds(part)
    spoken = sample(material.strangers(part), 300)
    words = {
        "strangers' trimmed words": [trim(each, RATE) for each in spoken if is_quiet(each)],
        **{f"first 0.5 s of {voice}": [opening(each) for each in said[voice]] for voice in said},
    }
    for voice, recordings in (said | words).items():
        losses = np.array([[rms_level(each) - rms_level(out) for out in enhanced(each)] for each in clean(recordings)])
        yield f"clean and over {LOSS_DB} dB lower, %: {voice}", len(losses), 100 * (losses > LOSS_DB).mean(axis=0)
        yield f"largest loss, dB: {voice}", len(losses), losses.max(axis=0)
    from mmf.enhancement.quality import pesq, stoi

    cases = [("adults", noise) for noise in heard] + [("children", "noise")]
    for voice, noise in cases:
        scores = []
        for each, background, channel, rng in draws(said[voice][::3], heard[noise], 40):
            mixed = add_noise(Speech.prepare(each[: 5 * RATE], RATE, channel), background, rng.uniform(0, 15), rng)
            outputs = enhanced(mixed.samples)
            scores.append([[measure(mixed.speech, out, RATE) for out in outputs] for measure in (pesq, stoi)])
        for name, means in zip(("narrow-band PESQ", "STOI"), np.mean(scores, axis=0), strict=True):
            yield f"{name} at 0 to 15 dB: {voice} in {noise}", len(scores), means


def opening(sentence):
    """From the first tenth of a second that stays within 15 dB of the active level: a click or a breath is no word."""
    frames = sentence[: len(sentence) // 320 * 320].reshape(-1, 320)
    loud = frames.var(axis=1) > 10 ** ((active_level(sentence, RATE) - 15) / 10)
    return frames[np.convolve(loud, np.ones(5), "valid").argmax() :].ravel()[: RATE // 2]


def is_quiet(word):
    """Its background is 35 dB below its loudest tenth of a second, and is no digital silence."""
    powers = word[: len(word) // 1600 * 1600].reshape(-1, 1600).var(axis=1)
    return 0 < powers.min() < powers.max() * 10**-3.5


if __name__ == "__main__":
    parser = parts_parser(__doc__, [snr, enhancer])
    parser.add_argument("--part", choices=("test", "development"), default="test")
    parser.add_argument("--models", type=Path, nargs="+", default=[BUNDLED])
    given = parser.parse_args()
    names = ["bundled" if each == BUNDLED else each.name for each in given.models]
    for suite in given.parts or [snr, enhancer]:
        rows = [
            {"measure": title, "clips": count} | dict(zip(names, values, strict=True))
            for title, count, values in suite(given.part, given.models)
        ]
        publish(f"hard-cases-{suite.__name__}", to_markdown(rows, 3), keep=given.part == "test")
