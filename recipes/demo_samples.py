"""Makes the synthetic recordings of `mmf demo`. It needs `pip install piper-tts huggingface_hub`."""

from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

import mmf
from mmf.audio import resample, through_channel, write_wav
from mmf.formats.manifest import write_manifest
from mmf.formats.utterance import Utterance
from mmf.training.backgrounds import crowds
from mmf.training.sounds import Sounds

RATE = 8000
FOLDER = Path(mmf.__file__).parent / "samples"
SAMPLES = (  # name, voice, words, noise, SNR in dB
    ("quiet", "ljspeech", "four one five two", "rumble", 40),
    ("rumble-20dB", "john", "nine zero six three", "rumble", 20),
    ("babble-10dB", "ljspeech", "seven three eight five one", "babble", 10),
    ("rumble-5dB", "john", "six two seven four", "rumble", 5),
)
CHATTER = "The market opens early on weekdays, and the buses that stop outside are usually full by then."


@cache
def load_voice(name: str) -> PiperVoice:
    locale, quality = ("en_GB", "high") if name == "cori" else ("en_US", "medium")
    stem = f"en/{locale}/{name}/{quality}/{locale}-{name}-{quality}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (stem, f"{stem}.json")))


def speak(voice: str, text: str, rate: int = RATE) -> np.ndarray:
    chunks = list(load_voice(voice).synthesize(text))
    return resample(np.concatenate([chunk.audio_float_array for chunk in chunks]), chunks[0].sample_rate, rate)


def main() -> None:
    rng = np.random.default_rng(0)
    white = np.fft.rfft(rng.standard_normal(8 * RATE))
    noises = {
        "rumble": np.fft.irfft(white / (1 + np.fft.rfftfreq(8 * RATE, 1 / RATE) / 300)),
        "babble": crowds(Sounds.of_speech([speak(voice, CHATTER) for voice in ("ljspeech", "john")], RATE), 1)[0],
    }
    listed = []
    for name, voice, words, noise, snr_db in SAMPLES:
        speech = np.pad(0.3 * speak(voice, f"{words}."), RATE // 3)
        path = FOLDER / f"{name}.wav"
        write_wav(path, [through_channel(mmf.mix(speech, noises[noise], snr_db, RATE), RATE, "g712")], RATE)
        listed.append(Utterance(name, str(path), words))
    write_manifest(FOLDER / "manifest.csv", listed)


if __name__ == "__main__":
    main()
