"""What streams, alignment and the recognizer ask of a decoder, whichever models it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mmf.audio import Source
from mmf.database import Database
from mmf.frontend import FrontEnd
from mmf.hmm.search import Search, Trace
from mmf.hmm.search_graph import SearchGraph
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.results import Word
from mmf.units import Floats, Hertz, Samples, Seconds

_SHOWN = 20


@dataclass(frozen=True, eq=False)
class SpeltGraph:
    """A word graph in one decoder's states. The label after its last word's is for other speech."""

    words: tuple[str, ...]
    graph: SearchGraph
    beam: float
    prices: Sequence[float] = ()  # of each word: see `mmf.recognition.confidence`
    unbound: "SpeltGraph | None" = None  # its words in any number and order, which show what the graph forbade

    def search(self, *, wide: bool = False, apart: bool = False) -> Search:
        return Search(self.graph, self.beam * (20 if wide else 1), apart=apart)

    def texts(self, trace: Trace) -> tuple[str, ...]:
        return tuple(self.words[span.label] for span in trace.spans if span.label < len(self.words))


class Decoder(ABC):
    """Threads may share one."""

    def __init__(self, database: Database, front_end: FrontEnd, insertion_penalty: float) -> None:
        self.database, self.front_end, self.insertion_penalty = database, front_end, insertion_penalty

    @abstractmethod
    def weigh(self, samples: Samples, sample_rate: Hertz, start: Seconds = 0, *, describe: bool = True) -> Evidence:
        """Score mono float32 samples that began at `start`. Unless `describe`, the environment may be left empty."""

    @abstractmethod
    def weigh_long(self, source: Source) -> Iterator[Evidence]:
        """Score a recording of any length, a piece at a time."""

    @abstractmethod
    def free_words(self, evidence: Evidence) -> list[Word]:
        """Any of the database's words."""

    @abstractmethod
    def spell(self, graph: WordGraph, lexicon: Lexicon, *, among_talk: bool = False) -> SpeltGraph:
        """Refuses words that the models cannot say. With `among_talk`, other speech may come between the words."""

    def doubts(self, words: Sequence[str], lexicon: Lexicon, *, rivals: bool) -> list[str]:
        """What a user should know of how the words sound. Words that sound alike matter only if they are `rivals`."""
        return []

    @abstractmethod
    def words(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames) -> list[Word]: ...

    @abstractmethod
    def match(self, trace: Trace, spelt: SpeltGraph, evidence: Evidence, in_slots: Sequence[int] = ()) -> float:
        """The chance that the trace's words are all that was said. Those at the places `in_slots` matter most."""

    def has_speech(self, frames: ScoredFrames) -> bool:
        return True

    @abstractmethod
    def searchable(self, frames: ScoredFrames) -> Floats:
        """The matrix for a search."""

    @abstractmethod
    def kept(self, frames: ScoredFrames) -> ScoredFrames:
        """As little of the frames as `words` needs."""


def some_of(items: Sequence[str]) -> str:
    more = len(items) - _SHOWN
    return ", ".join(items[:_SHOWN]) + (f" and {more} more" if more > 0 else "")
