"""Counts word errors by minimum edit distance."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from typing import NamedTuple, TypeAlias, TypeVar

from rapidfuzz.distance import Levenshtein

from mmf.errors import DataError, naming
from mmf.lexicon.words import plain_spelling, split_words
from mmf.scoring.branches import BranchingText

Transcripts: TypeAlias = Mapping[str, str] | Sequence[str] | str
Group = TypeVar("Group", bound=Hashable)


class ScoredUtterance(NamedTuple):
    id: str
    reference: str  # in lower case
    hypothesis: str | None  # None if it is missing
    words: int
    substitutions: int
    deletions: int
    insertions: int
    branches: str | None = None  # the reference as it was given, if `reference` is one of its readings

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    def alignment(self) -> Iterator[tuple[str | None, str | None]]:
        """Pairs of a reference word and a hypothesis word; None marks an insertion or a deletion."""
        reference, hypothesis = self.reference.split(), (self.hypothesis or "").split()
        for block in Levenshtein.opcodes(reference, hypothesis):
            yield from zip_longest(
                reference[block.src_start : block.src_end], hypothesis[block.dest_start : block.dest_end]
            )


@dataclass(frozen=True, repr=False)
class Score:
    """Rates are percentages, and None where there is nothing to divide by."""

    utterances: Sequence[ScoredUtterance]

    @cached_property
    def words(self) -> int:
        return sum(each.words for each in self.utterances)

    @cached_property
    def substitutions(self) -> int:
        return sum(each.substitutions for each in self.utterances)

    @cached_property
    def deletions(self) -> int:
        return sum(each.deletions for each in self.utterances)

    @cached_property
    def insertions(self) -> int:
        return sum(each.insertions for each in self.utterances)

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        return 100 * self.errors / self.words if self.words else None

    @cached_property
    def sentence_errors(self) -> int:
        return sum(each.errors > 0 for each in self.utterances)

    @property
    def missing(self) -> list[str]:
        """The ids with no hypothesis. Their words count as deletions."""
        return [each.id for each in self.utterances if each.hypothesis is None]

    @property
    def empty(self) -> list[str]:
        """The ids whose hypothesis has no words though the reference has."""
        return [each.id for each in self.utterances if each.hypothesis == "" and each.words]

    def summary(self) -> dict[str, float | int | None]:
        counts = ("words", "errors", "substitutions", "deletions", "insertions")
        sentences = len(self.utterances)
        return {
            "wer": self.wer,
            **{name: getattr(self, name) for name in counts},
            "sentences": sentences,
            "sentence_errors": self.sentence_errors,
            "ser": 100 * self.sentence_errors / sentences if sentences else None,
        }

    def confusions(self) -> Counter[tuple[str | None, str | None]]:
        """How often each wrong pair of `ScoredUtterance.alignment` occurs."""
        return Counter(
            pair for each in self.utterances if each.errors for pair in each.alignment() if pair[0] != pair[1]
        )

    def by(self, groups: Mapping[str, Group]) -> dict[Group, "Score"]:
        """A score for each group, such as a speaker or a condition. `groups` maps every id to one."""
        members = defaultdict(list)
        for each in self.utterances:
            if each.id not in groups:
                raise DataError(f"the utterance {each.id!r} has no speaker or condition")
            members[groups[each.id]].append(each)
        return {group: Score(utterances) for group, utterances in members.items()}

    def __repr__(self) -> str:
        return f"Score({', '.join(f'{name}={value}' for name, value in self.summary().items())})"


def score(
    references: Transcripts, hypotheses: Transcripts, *, characters: bool = False, ignore_punctuation: bool = False
) -> Score:
    """Score two mappings from id to text, two lists of texts, or two texts. Letter case does not count.

    With `characters`, each character but white space counts as a word, so that `wer` is the character error rate.
    """
    if not isinstance(references, Mapping) or not isinstance(hypotheses, Mapping):
        references, hypotheses = _numbered(references, hypotheses)
    if unknown := hypotheses.keys() - references.keys():
        hypotheses = _with_reference_ids(hypotheses, references, unknown)
    utterances, plain = [], partial(_plain, characters, ignore_punctuation)
    for key, reference in references.items():
        hypothesis = hypotheses.get(key, "")
        if not (isinstance(reference, str) and isinstance(hypothesis, str)):
            given = f"{type(reference).__name__} and {type(hypothesis).__name__}"
            raise DataError(f"the utterance {key!r} needs two strings, which may be empty, and has {given}")
        branches = reference if isinstance(reference, BranchingText) else None
        if branches or isinstance(hypothesis, BranchingText):
            from mmf.scoring.readings import closest_readings  # Numba is slow to import

            with naming(key):
                reference, hypothesis = closest_readings(reference, hypothesis, plain)
        else:
            reference, hypothesis = plain(reference), plain(hypothesis)
        words = reference.split()
        edits = [] if reference == hypothesis else Levenshtein.editops(words, hypothesis.split()).as_list()
        kinds = [edit[0] for edit in edits]
        counts = kinds.count("replace"), kinds.count("delete"), kinds.count("insert")
        utterances.append(
            ScoredUtterance(key, reference, hypothesis if key in hypotheses else None, len(words), *counts, branches)
        )
    return Score(utterances)


def _plain(characters: bool, ignore_punctuation: bool, text: str) -> str:
    # Folding makes "ß" equal its capitals, "SS".
    text = (" ".join(split_words(text)) if ignore_punctuation else plain_spelling(text)).casefold()
    return " ".join("".join(text.split())) if characters else text.strip()


def _numbered(references: Transcripts, hypotheses: Transcripts) -> tuple[dict[str, str], dict[str, str]]:
    if isinstance(references, Mapping) or isinstance(hypotheses, Mapping):
        raise DataError("give ids for both the references and the hypotheses, or for neither")
    left, right = _listed(references), _listed(hypotheses)
    if len(left) != len(right):
        raise DataError(f"{len(left)} references but {len(right)} hypotheses")
    keys = list(map(str, range(len(left))))
    return dict(zip(keys, left, strict=True)), dict(zip(keys, right, strict=True))


def _listed(texts: Iterable[str]) -> list[str]:
    return list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]


def _with_reference_ids(
    hypotheses: Mapping[str, str], references: Mapping[str, str], unknown: set[str]
) -> dict[str, str]:
    """Match ids that differ in letter case alone, where that is unambiguous."""
    spellings = defaultdict(list)
    for key in references:
        spellings[str(key).casefold()].append(key)
    matched = dict(hypotheses)
    for key in sorted(unknown):
        candidates = spellings[str(key).casefold()]
        if len(candidates) != 1:
            raise DataError(f"the id {key!r} is not among the references")
        if candidates[0] in matched:
            raise DataError(f"the id {key!r} appears twice")
        matched[candidates[0]] = matched.pop(key)
    return matched
