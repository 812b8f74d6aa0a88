"""Audio in, words out."""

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
from mmf.recognition.live import Listener
from mmf.recognition.matching import Matcher, check_alternatives
from mmf.recognition.merging import merged, without_crosstalk
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import Result
from mmf.recognition.utterances import PAUSE, StreamSettings
from mmf.recognition.word_decoder import WordDecoder
from mmf.units import Hertz, Seconds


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
        if not database.words:
            raise SettingError("a recognizer needs a database with words: this one was trained from noise alone")
        self.database = database
        self.front_end = FrontEnd(database, snr_estimator=snr_estimator or chosen.snr_estimator)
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
        return without_crosstalk(merged(results))

    def listen(
        self,
        sample_rate: Hertz,
        channels: int = 1,
        *,
        grammar: Grammar | None = None,
        pause: Seconds | None = None,
        alternatives: int = 0,
        describe: bool = True,
        partial: bool = True,
    ) -> Listener:
        """Open a stream, in which a `pause` of 0.35 s by default ends an utterance. `partial` results come before."""
        pause = PAUSE if pause is None else pause
        settings = StreamSettings(sample_rate, channels, pause, alternatives, describe, partial)
        return Listener(self.decoder, self._spotter, self._matcher(grammar, alternatives), settings)

    def align(
        self,
        audio: AudioInput,
        sample_rate: Hertz | None = None,
        *,
        text: str,
        lexicon: Lexicon | PathLike | None = None,
    ) -> Result:
        """The times of the words of `text`, in the clearest channel of a recording of any length."""
        lexicon = lexicon if isinstance(lexicon, Lexicon) else Lexicon.load(lexicon)
        channel, source = next(distinct_channels(open_audio(audio, sample_rate)))
        return align(self.decoder, source, text, lexicon).on_channel(channel)

    def check(self, grammar: Grammar | None, alternatives: int = 0) -> list[str]:
        """Refuse a grammar that the models cannot say. Returns notes on guessed words and on homophones."""
        matcher = self._matcher(grammar, alternatives)
        return self.decoder.doubts(matcher.spelt.words, matcher.grammar.lexicon, rivals=True) if matcher else []

    def _matcher(self, grammar: Grammar | None, alternatives: int = 0) -> Matcher | None:
        check_alternatives(alternatives, grammar)
        if not isinstance(grammar, Grammar | None):
            raise SettingError(f"a grammar must be an mmf.Grammar, got {type(grammar).__name__}")
        return _matcher(self.decoder, grammar) if grammar else None

    def _recognize_mono(self, source: Source, matcher: Matcher | None, alternatives: int, describe: bool) -> Result:
        blocks, rate = at_least_shortest(source), source.sample_rate
        longest = round((LONGEST_UTTERANCE if matcher else LONGEST_PIECE) * rate)
        if len(samples := opening(blocks, longest)) <= longest:
            evidence = self.decoder.weigh(samples, rate, describe=describe)
            return matcher(evidence, alternatives) if matcher else evidence.result(self.decoder.free_words(evidence))
        if matcher:
            raise AudioError(
                f"{source.name}: a grammar describes one utterance, of at most {LONGEST_UTTERANCE} s: "
                "for several, add --split, or use `Recognizer.listen`"
            )
        settings = StreamSettings(rate, describe=describe, partial=False, whole=True)
        listener = Listener(self.decoder, self._spotter, None, settings)
        result = merged(listener.follow(chain([samples], blocks)))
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
