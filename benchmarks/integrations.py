"""Speed of the hook and the PyTorch modules beside their peers, and the hook's memory on a long file.

Run it where torchaudio is installed. noisereduce is timed too, if it is there.
"""

import statistics
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile
import torch
import torchaudio
from harness import MMF, interleaved, run

from mmf.audio import open_audio
from mmf.formats.tables import to_markdown
from mmf.integrations.pytorch import Enhance, ForAsr, Mix

RATE = 16_000
SAMPLES = Path(__file__).parents[1] / "mmf/samples"
QUIET, NOISY = (np.resize(open_audio(SAMPLES / name).mono(RATE), 60 * RATE) for name in ("quiet.wav", "rumble-5dB.wav"))
ROUNDS = 5


def times_real_time(process, batch):
    (spent,) = interleaved([lambda: process(batch)], ROUNDS)
    return round(batch.numel() / RATE / statistics.median(spent))


def modules():
    noise = torch.randn(120 * RATE)

    def add_noise(batch):
        starts = torch.randint(len(noise) - batch.shape[1], (len(batch),))
        stretches = torch.stack([noise[start : start + batch.shape[1]] for start in starts])
        return torchaudio.functional.add_noise(batch, stretches, 20 * torch.rand(len(batch)))

    systems = [
        ("Enhance", Enhance(RATE), NOISY),
        ("ForAsr, noisy", ForAsr(RATE), NOISY),
        ("ForAsr, quiet", ForAsr(RATE), QUIET),
        ("Mix", Mix(RATE, noise), QUIET),
        ("torchaudio's add_noise", add_noise, QUIET),
    ]
    if find_spec("noisereduce"):
        from noisereduce.torchgate import TorchGate

        systems.append(("noisereduce's TorchGate", TorchGate(RATE), NOISY))
    for name, process, audio in systems:
        small, large = torch.from_numpy(audio[None, : 2 * RATE]), torch.from_numpy(audio).reshape(6, -1)
        yield {"system": name, "1 × 2 s": times_real_time(process, small), "6 × 10 s": times_real_time(process, large)}


def command(minutes):
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(path := f"{folder}/long.wav", "w", RATE, 1) as sound:
            for minute in range(minutes):
                sound.write(QUIET if minute % 2 else NOISY)
        done = run(*MMF, "enhance", "--for-asr", path, "--out", f"{folder}/out")
    return {"minutes": minutes, "× real time": round(60 * minutes / done.cpu_seconds), "MB": round(done.peak_mb)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(to_markdown(list(modules())))
    print(to_markdown([command(minutes) for minutes in (6, 60)]))
