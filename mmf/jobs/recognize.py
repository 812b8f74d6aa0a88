"""`mmf recognize` and `mmf align`: the words of each utterance, or their times."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from mmf.audio.arrays import channel_number
from mmf.audio.pipe import AudioPipe, Layout
from mmf.errors import AudioError, DataError, SettingError, naming
from mmf.files.text import read_text
from mmf.formats.phrases import read_phrases
from mmf.formats.utterance import Utterance
from mmf.jobs.batch import Batch
from mmf.jobs.shared import Shared
from mmf.lexicon import Lexicon, split_words
from mmf.recognition.grammars import DEFAULT_THRESHOLD, Grammar
from mmf.recognition.live import Listener
from mmf.recognition.recognizer import Recognizer
from mmf.recognition.results import LiveResult, Result
from mmf.units import Hertz, Seconds

_TRANSCRIPT_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")
_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    recognizer: Recognizer
    grammar: Grammar | None
    lexicon: Lexicon


@dataclass(frozen=True)
class RecognitionSettings:
    db: Path | None = None  # None: the bundled database
    method: str = "best"
    snr_estimator: str | None = None
    insertion_penalty: float | None = None
    words: str | None = None
    length: tuple[int, int | None] | None = None
    phrases: Path | None = None
    grammar: Path | None = None  # in JSGF
    lexicon: Path | None = None
    threshold: float | None = None
    alternatives: int = 0
    describe: bool = True  # `best` is faster if the environment is not wanted

    def load(self) -> Loaded:
        recognizer = Recognizer.load(
            self.db, self.method, snr_estimator=self.snr_estimator, insertion_penalty=self.insertion_penalty
        )
        lexicon = Lexicon.load(self.lexicon)
        grammar = self._grammar(lexicon)
        with naming(self.grammar or self.phrases or "--words"):
            recognizer.check(grammar, self.alternatives)
        return Loaded(recognizer, grammar, lexicon)

    def _grammar(self, lexicon: Lexicon) -> Grammar | None:
        listed = (self.words, self.length, self.phrases) != (None, None, None)
        threshold = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
        if self.grammar and listed:
            raise SettingError("--grammar says all that may be said, so it takes no --words, --length or --phrases")
        if self.grammar:
            return Grammar.load(self.grammar, threshold=threshold, lexicon=lexicon)
        if listed:
            phrases = read_phrases(self.phrases) if self.phrases else None
            if phrases == []:
                raise DataError(f"{self.phrases}: holds no phrases")
            return Grammar(self.words, self.length, phrases=phrases, threshold=threshold, lexicon=lexicon)
        if self.threshold is not None:
            raise SettingError("--threshold needs a grammar: give --words, --length, --phrases or --grammar")
        return None


def _load(settings: RecognitionSettings) -> Shared[Loaded]:
    """The models, with a warning for any doubt about how the grammar's words sound."""
    shared = Shared(settings)
    recognizer, grammar, _ = shared.get()
    if settings.lexicon and grammar is None:
        raise SettingError("--lexicon needs words to pronounce: give --words, --phrases or --grammar")
    for doubt in recognizer.check(grammar):
        _log.warning("%s", doubt)
    return shared


def recognize(batch: Batch, settings: RecognitionSettings) -> Iterator[tuple[Utterance, Result]]:
    return batch.map(partial(_recognize_one, _load(settings), settings.alternatives, settings.describe), "Recognising")


def recognize_split(
    batch: Batch, settings: RecognitionSettings, pause: Seconds | None = None
) -> Iterator[tuple[Utterance, list[LiveResult]]]:
    """Each recording is heard as a stream, and gives a result for each of its utterances."""
    return batch.map(partial(_split_one, _load(settings), settings, pause), "Recognising")


def listen(
    stream: BufferedIOBase,
    settings: RecognitionSettings,
    raw: Layout | None = None,
    *,
    channel: int | str | None = None,
    pause: Seconds | None = None,
    partials: bool = False,
) -> Iterator[LiveResult]:
    """`stream` holds WAV, or samples that `raw` describes."""
    loaded = _load(settings).get()
    pipe, number = AudioPipe(stream, raw), 0 if channel is None else channel_number(channel)
    if number >= pipe.layout.channels:
        raise AudioError(f"{pipe.name}: has no channel {channel}: it has {pipe.layout.channels}, counted from 0 or A")
    channels = pipe.layout.channels if channel is None else 1
    listener = _listener(loaded, settings, pipe.layout.sample_rate, channels, pause, partials)
    blocks = (block[:, number : number + channels] for block in pipe.blocks())
    return (result.on_channel(number) for result in listener.follow(blocks))


def align(batch: Batch, settings: RecognitionSettings, text: str | None = None) -> Iterator[tuple[Utterance, Result]]:
    """Without `text`, transcripts come from the data set, or from a .txt or .lab file beside each recording."""
    shared = Shared(settings)
    if text is not None and len(batch.utterances) > 1:
        raise SettingError(f"--text is for one recording, and there are {len(batch.utterances)}")
    said: dict[str, None] = {}
    for utterance, result in batch.map(partial(_align_one, shared, text), "Aligning"):
        said |= dict.fromkeys(split_words(result.text))
        yield utterance, result
    recognizer, _, lexicon = shared.get()
    for doubt in recognizer.decoder.doubts(tuple(said), lexicon, rivals=False):
        _log.warning("%s", doubt)


def _recognize_one(shared: Shared[Loaded], alternatives: int, describe: bool, utterance: Utterance) -> Result:
    recognizer, grammar, _ = shared.get()
    result = recognizer.recognize(utterance.open(), grammar=grammar, alternatives=alternatives, describe=describe)
    return result.on_channel(utterance.channel or 0)


def _split_one(
    shared: Shared[Loaded], settings: RecognitionSettings, pause: Seconds | None, utterance: Utterance
) -> list[LiveResult]:
    source = utterance.open()
    listener = _listener(shared.get(), settings, source.sample_rate, source.channels, pause)
    return [result.on_channel(utterance.channel or 0) for result in listener.follow(source.blocks())]


def _listener(
    loaded: Loaded,
    settings: RecognitionSettings,
    sample_rate: Hertz,
    channels: int,
    pause: Seconds | None,
    partials: bool = False,
) -> Listener:
    return loaded.recognizer.listen(
        sample_rate,
        channels,
        grammar=loaded.grammar,
        pause=pause,
        alternatives=settings.alternatives,
        describe=settings.describe,
        partial=partials,
    )


def _align_one(shared: Shared[Loaded], text: str | None, utterance: Utterance) -> Result:
    recognizer, _, lexicon = shared.get()
    result = recognizer.align(utterance.open(), text=_transcript(utterance) if text is None else text, lexicon=lexicon)
    return result.on_channel(utterance.channel or 0)


def _transcript(utterance: Utterance) -> str:
    if utterance.text is not None:
        return utterance.text
    if not (utterance.piped or utterance.start or utterance.end):
        for suffix in _TRANSCRIPT_SUFFIXES:
            if (beside := Path(utterance.path).with_suffix(suffix)).is_file():
                return read_text(beside)
    raise DataError(f"{utterance.path}: {utterance.id} has no transcript: give --text, a `text` column or a .txt file")
