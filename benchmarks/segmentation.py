"""`mmf segment` beside silero-vad: frame errors in noise, and speed. Needs `pip install --no-deps silero-vad`.

    python benchmarks/segmentation.py [development]

Each recording has eight sentences, with gaps of 0.5 to 5 s, in one noise. A 32 ms frame is speech if the clean audio
is within 20 dB of its active level. Both programs and the truth bridge pauses under 0.3 s. silero-vad's threshold and
margin are the best of those tried on the development data, where mmf's were chosen too.
"""

import sys
import time
from collections import defaultdict
from itertools import product

import numpy as np
import silero_vad
import torch
from scipy.ndimage import binary_closing, binary_opening

import mmf
from mmf.audio.level import active_level
from mmf.corpora import sentences
from mmf.formats.tables import to_markdown
from mmf.snr import load_estimator
from mmf.snr.stretches import StretchRules, find_stretches

RATE, FRAME, PAUSE_FRAMES = 16_000, 512, 10
SILERO = {"threshold": 0.7, "speech_pad_ms": 0}


def recordings(part, groups):
    rng = np.random.default_rng(0)
    corpora = [sentences.utterances(part, corpus) for corpus in sentences.SPEECH_CORPORA]
    for group, snr_db in product(groups, (0, 5, 10, 20)):
        for noise in sentences.noises(group, RATE).values():
            parts = []
            for index in range(8):
                listed = corpora[index % 4 > 0]
                said = listed[rng.integers(len(listed))].open().mono(RATE)
                said = said[: len(said) // FRAME * FRAME] - said.mean()
                parts += [said / 10 ** (active_level(said, RATE) / 20), np.zeros(rng.integers(15, 150) * FRAME)]
            clean = np.concatenate(parts)
            loud = np.pad(np.square(clean).reshape(-1, FRAME).mean(axis=1) > 0.01, PAUSE_FRAMES)
            truth = binary_opening(binary_closing(loud, np.ones(PAUSE_FRAMES)), np.ones(4))[PAUSE_FRAMES:-PAUSE_FRAMES]
            yield group, snr_db, mmf.mix(clean / 30, np.concatenate(noise), snr_db, RATE, seed=len(clean)), truth


def ours(samples):
    rules = StretchRules(PAUSE_FRAMES * FRAME / RATE, margin=0)
    return [stretch[:2] for stretch in find_stretches(load_estimator(), [samples], RATE, rules)]


def silero(model, samples, options):
    found = silero_vad.get_speech_timestamps_sequence(
        torch.from_numpy(samples), model, min_silence_duration_ms=320, min_speech_duration_ms=100, **options
    )
    return [(each["start"] / RATE, each["end"] / RATE) for each in found]


def main(part="test"):
    torch.set_num_threads(1)
    model = silero_vad.load_silero_vad(sequence=True)  # its fastest form
    tried = [{"threshold": level, "speech_pad_ms": pad} for level in (0.3, 0.5, 0.7) for pad in (0, 30)]
    systems = {"mmf": ours} | {
        f"silero-vad {list(options.values())}": lambda samples, options=options: silero(model, samples, options)
        for options in ([SILERO] if part == "test" else tried)
    }
    errors, spent, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(float), 0
    ours(np.random.default_rng(0).normal(size=RATE).astype(np.float32))
    for group, snr_db, samples, truth in recordings(part, ("unseen", "impulsive") if part == "test" else [part]):
        seconds += len(samples) / RATE
        for name, system in systems.items():
            began = time.process_time()
            spans = system(samples)
            spent[name] += time.process_time() - began
            flags = np.zeros_like(truth)
            for start, end in spans:
                flags[round(start * RATE / FRAME) : round(end * RATE / FRAME)] = True
            errors[name][f"{group} {snr_db} dB"] += list(flags != truth)
    rows = [
        {"frame errors, %": name, **{key: 100 * float(np.mean(wrong)) for key, wrong in errors[name].items()}}
        | {"times real time": round(seconds / spent[name])}
        for name in systems
    ]
    print(to_markdown(rows, 1), f"{seconds / 60:.0f} minutes", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
