"""All that a network's scenes are made of, and the share that each kind of noise has in them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from mmf.training import backgrounds
from mmf.training.bursts import bursts
from mmf.training.scenes import NoiseSource, SceneSettings, Simulator
from mmf.training.sounds import Sounds
from mmf.units import Hertz, Samples

SAMPLE_RATE: Hertz = 16_000
_MOST_SYNTHETIC = 1000  # of each kind; a tiny corpus gets no more of them than it has utterances


@dataclass(frozen=True)
class Material:
    speech: Sounds
    scenes: Sounds
    events: Sounds
    music: Sounds
    crowds: Sounds
    machines: Sounds
    melodies: Sounds
    bursts: Sounds

    @classmethod
    def collect(
        cls, speech: Iterable[Samples], scenes: Iterable[Samples], events: Iterable[Samples], music: Iterable[Samples]
    ) -> Self:
        """From recordings at `SAMPLE_RATE`."""
        voices = Sounds.of_speech(speech, SAMPLE_RATE)
        count = min(len(voices), _MOST_SYNTHETIC)
        places, sounds, tunes = (Sounds.of_noise(each, SAMPLE_RATE) for each in (scenes, events, music))
        crowds, machines = backgrounds.crowds(voices, count), backgrounds.machines(SAMPLE_RATE, count)
        melodies = backgrounds.melodies(SAMPLE_RATE, count)
        return cls(voices, places, sounds, tunes, crowds, machines, melodies, bursts(sounds, 2 * count))

    def simulator(self, settings: SceneSettings) -> Simulator:
        noises = [
            NoiseSource(self.scenes, 0.27, varied=0.7),
            NoiseSource(self.events, 0.35 + settings.bursts / 2, varied=0.7, fastest=1.8),
            NoiseSource(self.music, 0.05, varied=0.9),  # there are few tracks
            NoiseSource(self.crowds, 0.19, varied=0.3),
            NoiseSource(self.machines, 0.08, varied=0),
            NoiseSource(self.melodies, 0.06, varied=0.3),
            NoiseSource(self.bursts, settings.bursts * 0.75),
        ]
        return Simulator(noises, self.events, settings)

    def save(self, folder: Path) -> None:
        for each in fields(self):
            getattr(self, each.name).save(folder / f"{each.name}.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(Sounds.load(folder / f"{each.name}.safetensors") for each in fields(cls)))
