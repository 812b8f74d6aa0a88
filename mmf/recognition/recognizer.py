"""Audio in, words out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Self

from mmf.audio import AudioInput, Source, open_audio
from mmf.audio.channels import distinct_channels
from mmf.audio.pieces import LONGEST_PIECE, at_least_shortest, opening
from mmf.database import Database, bundled_network
from mmf.errors import AudioError, SettingError, check_choice
from mmf.files.storage import PathLike
from mmf.frontend import FrontEnd
from mmf.lexicon import Lexicon
from mmf.methods import METHODS
from mmf.recognition.alignment import align
from mmf.recognition.decoder import Decoder
from mmf.recognition.grammars import LONGEST_UTTERANCE, Grammar
from mmf.recognition.live import PAUSE, Listener, StreamSettings
from mmf.recognition.matching import Matcher, check_alternatives
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import Result, Word
from mmf.recognition.word_decoder import WordDecoder
from mmf.units import Hertz, Seconds

_ECHO: Seconds = 0.08
_MOST_ECHOES = 16


class Recognizer:
    """`method` is a key of `mmf.methods.METHODS`; the other settings default to that method's own."""

    def __init__(
        self,
        database: Database,
        method: str = "best",
        *,
        snr_estimator: str | None = None,
        interpolation_weight: float | None = None,
        insertion_penalty: float | None = None,
    ) -> None:
        check_choice("method", method, METHODS)
        if not abs(insertion_penalty or 0) < 1e6:
            raise SettingError(f"the insertion penalty must be a number of ordinary size, got {insertion_penalty}")
        lacks_network = METHODS[method].neural and not (database.network or database.state_network)
        chosen = METHODS["paper" if lacks_network else method]
        if interpolation_weight is not None:
            chosen = replace(chosen, weight=interpolation_weight)
        self.database, self.front_end = (
            database,
            FrontEnd(database, snr_estimator=snr_estimator or chosen.snr_estimator),
        )
        self.decoder: Decoder
        if chosen.neural and database.network:
            self.decoder = PhoneDecoder(database, self.front_end, database.network, insertion_penalty)
        else:
            penalty = chosen.insertion_penalty if insertion_penalty is None else insertion_penalty
            self.decoder = WordDecoder(database, self.front_end, chosen, penalty, wary=lacks_network)

    @classmethod
    def load(
        cls,
        folder: PathLike | None = None,
        method: str = "best",
        *,
        snr_estimator: str | None = None,
        interpolation_weight: float | None = None,
        insertion_penalty: float | None = None,
    ) -> Self:
        """Use the database in `folder`; by default, the bundled one."""
        return cls(
            Database.load_with_words(folder),
            method,
            snr_estimator=snr_estimator,
            interpolation_weight=interpolation_weight,
            insertion_penalty=insertion_penalty,
        )

    def recognize(
        self,
        audio: AudioInput,
        sample_rate: Hertz | None = None,
        *,
        grammar: Grammar | None = None,
        alternatives: int = 0,
        describe: bool = True,
    ) -> Result:
        """`audio` is a path, or an array with its `sample_rate`. Under a `grammar` it is one utterance.

        Channels that hold different sounds are recognised apart. Without `describe`, `best` skips the environment.
        """
        source, matcher = open_audio(audio, sample_rate), self._matcher(grammar, alternatives)
        results = [
            self._recognize_mono(mono, matcher, alternatives, describe).on_channel(number)
            for number, mono in distinct_channels(source)
        ]
        if len(results) == 1 or grammar:
            return max(results, key=lambda result: result.match or 0)
        merged = _merged(results)
        return replace(merged, words=tuple(_without_crosstalk(merged.words)))

    def listen(
        self,
        sample_rate: Hertz,
        channels: int = 1,
        *,
        grammar: Grammar | None = None,
        pause: Seconds | None = None,
        alternatives: int = 0,
        describe: bool = True,
    ) -> Listener:
        """Open a stream, in which a `pause` of 0.35 s by default ends an utterance."""
        settings = StreamSettings(sample_rate, channels, PAUSE if pause is None else pause, alternatives, describe)
        return Listener(self.decoder, self._spotter, self._matcher(grammar, alternatives), settings)

    def align(
        self,
        audio: AudioInput,
        sample_rate: Hertz | None = None,
        *,
        text: str,
        lexicon: Lexicon | PathLike | None = None,
    ) -> Result:
        """The times of the words of `text`, in a recording of any length. Of several channels, it takes the clearest."""
        lexicon = lexicon if isinstance(lexicon, Lexicon) else Lexicon.load(lexicon)
        channel, source = next(distinct_channels(open_audio(audio, sample_rate)))
        return align(self.decoder, source, text, lexicon).on_channel(channel)

    def check(self, grammar: Grammar | None, alternatives: int = 0) -> list[str]:
        """Refuse a grammar that the models cannot say. Returns any doubts: guessed words, and those that sound alike."""
        matcher = self._matcher(grammar, alternatives)
        return self.decoder.doubts(matcher.spelt.words, matcher.grammar.lexicon, rivals=True) if matcher else []

    def _matcher(self, grammar: Grammar | None, alternatives: int = 0) -> Matcher | None:
        check_alternatives(alternatives, grammar)
        if not isinstance(grammar, Grammar | None):
            raise SettingError(f"a grammar must be an mmf.Grammar, got {type(grammar).__name__}")
        return grammar and _matcher(self.decoder, grammar)

    def _recognize_mono(self, source: Source, matcher: Matcher | None, alternatives: int, describe: bool) -> Result:
        blocks, rate = at_least_shortest(source), source.sample_rate
        longest = round((LONGEST_UTTERANCE if matcher else LONGEST_PIECE) * rate)
        if len(samples := opening(blocks, longest)) <= longest:
            evidence = self.decoder.weigh(samples, rate, describe=describe)
            if matcher:
                return matcher(evidence, alternatives)
            words = self.decoder.free_words(evidence)
            return Result(tuple(words), environment=evidence.environment, model_set=evidence.model_set)
        if matcher:
            raise AudioError(
                f"{source.name}: a grammar describes one utterance, of at most {LONGEST_UTTERANCE} s: "
                "for several, stream the audio to `mmf recognize -` or `Recognizer.listen`"
            )
        listener = Listener(self.decoder, self._spotter, None, StreamSettings(rate, describe=describe, prompt=False))
        result = _merged(listener.follow(chain([samples], blocks)))
        return result if result.words or not describe else Result((), environment=self.front_end.analyze(samples, rate))

    @cached_property
    def _spotter(self) -> PhoneDecoder:
        """A database with no speech network borrows the bundled one, just to find the speech."""
        if isinstance(self.decoder, PhoneDecoder):
            return self.decoder
        return PhoneDecoder(self.database, self.front_end, self.database.network or bundled_network())


@lru_cache(maxsize=8)
def _matcher(decoder: Decoder, grammar: Grammar) -> Matcher:
    return Matcher(decoder, grammar)


def _without_crosstalk(words: Sequence[Word]) -> Iterator[Word]:
    """A word that two channels give at once was said once. The surer one stays, or else the earlier."""
    for index, word in enumerate(words):
        nearby = enumerate(words[max(index - _MOST_ECHOES, 0) : index + _MOST_ECHOES], max(index - _MOST_ECHOES, 0))
        if not any(
            other.text == word.text
            and other.channel != word.channel
            and abs(other.start + other.end - word.start - word.end) < 2 * _ECHO
            and (other.confidence or 0, -place) > (word.confidence or 0, -index)
            for place, other in nearby
        ):
            yield word


def _merged(results: Iterable[Result]) -> Result:
    words: list[Word] = []
    fullest = None
    for result in results:
        words += result.words
        fullest = result if fullest is None or len(result.words) > len(fullest.words) else fullest
    fullest = fullest or Result(())
    words.sort(key=lambda word: word.start)
    return Result(tuple(words), environment=fullest.environment, model_set=fullest.model_set)
