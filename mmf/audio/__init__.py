"""Audio in and out, telephone filters, speech level and Aurora-style mixing."""

from mmf.audio.arrays import as_channels, like_input, resample, to_mono
from mmf.audio.channels import distinct_channels
from mmf.audio.level import active_level, rms_level
from mmf.audio.mixing import Mixture, Noise, Speech, add_noise, mix
from mmf.audio.source import AudioArray, AudioFile, AudioInput, Source, open_audio
from mmf.audio.telephone import CHANNELS, channel_gain, through_channel
from mmf.audio.writing import write_wav

__all__ = [
    "CHANNELS",
    "AudioArray",
    "AudioFile",
    "AudioInput",
    "Mixture",
    "Noise",
    "Source",
    "Speech",
    "active_level",
    "add_noise",
    "as_channels",
    "channel_gain",
    "distinct_channels",
    "like_input",
    "mix",
    "open_audio",
    "resample",
    "rms_level",
    "through_channel",
    "to_mono",
    "write_wav",
]
