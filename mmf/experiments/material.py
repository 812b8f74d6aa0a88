"""The stage that stores the speech and sounds on which the bundled networks are trained."""

from pathlib import Path

from mmf.corpora import sentences, voices
from mmf.corpora.location import corpus_folder
from mmf.errors import require
from mmf.experiments.stages import Stage
from mmf.training.material import SAMPLE_RATE, Material


def training_material(hold_out: bool) -> Stage:
    """For `Material.load`. `hold_out` leaves out the speakers on whom SNR estimation and enhancement are tuned."""
    require("torch", "train")  # before the corpora are decoded, not after
    require("onnx", "train")
    return Stage(_store_material, [corpus_folder(name) for name in voices.CORPORA], hold_out=hold_out)


def _store_material(out: Path, hold_out: bool) -> None:
    corpora = sentences.SPEECH_CORPORA if hold_out else ()
    unheard = {f"{corpus}/{each.speaker}" for corpus in corpora for each in sentences.utterances("development", corpus)}
    spoken = (each for corpus in voices.training_speech().values() for each in corpus if each.speaker not in unheard)
    noises = (read(SAMPLE_RATE) for read in (voices.training_scenes, voices.training_events, voices.training_music))
    Material.collect((each.open().mono(SAMPLE_RATE) for each in spoken), *noises).save(out)
