"""The work of `mmf score`."""

import logging
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mmf.errors import DataError, naming
from mmf.formats.kaldi import read_table
from mmf.formats.pairing import Texts, read_paired
from mmf.jobs.score_report import ScoreReport
from mmf.scoring import Score, score

_SHOWN_IDS = 3
_SAMPLED_TEXTS = 200
_PUNCTUATION = re.compile(r"[,?!。，、،؟।]|\w\w\.(\s|$)")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreSettings:
    against: Path | None = None  # a baseline's hypotheses, for a paired test
    utt2spk: Path | None = None
    utt2cond: Path | None = None
    ids: bool | None = None  # whether plain lines begin with an id; None if the files show it
    characters: bool = False
    ignore_punctuation: bool = False
    confusions: int = 0
    alignments: bool = False


def score_files(reference: Path, hypothesis: Path, settings: ScoreSettings | None = None) -> ScoreReport:
    """Score transcripts in any of the forms that `mmf score` reads."""
    settings = settings or ScoreSettings()
    paths = [hypothesis, *filter(None, [settings.against])]
    references, hypotheses = read_paired(reference, paths, settings.ids)
    if not any(references.texts.values()):
        raise DataError(f"{reference}: holds no words")
    speakers = read_table(settings.utt2spk) if settings.utt2spk else references.speakers
    conditions = read_table(settings.utt2cond) if settings.utt2cond else references.conditions
    for groups, source in ((speakers, settings.utt2spk), (conditions, settings.utt2cond)):
        if groups and (absent := references.texts.keys() - groups.keys()):
            raise DataError(f"{source or reference}: gives no speaker or condition for {min(absent)!r}")
    system, *baseline = (_scored(references.texts, *each, settings) for each in zip(hypotheses, paths, strict=True))
    shown = settings.confusions, settings.alignments, settings.characters
    return ScoreReport(system, speakers, conditions, baseline[0] if baseline else None, *shown)


def _scored(references: Texts, hypotheses: Texts, path: Path, settings: ScoreSettings) -> Score:
    with naming(path):
        found = score(
            references, hypotheses, characters=settings.characters, ignore_punctuation=settings.ignore_punctuation
        )
    for kind, keys in (("missing", found.missing), ("empty", found.empty)):
        if keys:
            shown = ", ".join(keys[:_SHOWN_IDS]) + (", ..." if len(keys) > _SHOWN_IDS else "")
            _log.warning("%s: %d %s hypotheses count as deletions (%s)", path, len(keys), kind, shown)
    if not settings.ignore_punctuation and _is_punctuated(references) != _is_punctuated(hypotheses):
        _log.warning("%s: only one side has punctuation, which counts unless you pass --ignore-punctuation", path)
    return found


def _is_punctuated(texts: Texts) -> bool:
    return any(map(_PUNCTUATION.search, islice(texts.values(), _SAMPLED_TEXTS)))
