"""Lays out what `mmf score` found."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from mmf.formats.tables import Row, to_csv, to_latex, to_text
from mmf.scoring import AuroraCondition, Score, aurora_averages, compare, interval
from mmf.scoring.word_errors import ScoredUtterance


@dataclass(frozen=True)
class ScoreReport:
    scored: Score
    speakers: Mapping[str, str]
    conditions: Mapping[str, str]
    baseline: Score | None
    confusions: int
    alignments: bool
    characters: bool

    def render(self, form: str) -> str:
        """As `table`, `json`, `csv` or `latex`."""
        total = self._named(self._total())
        sections = {name: list(map(self._named, rows)) for name, rows in self._sections().items()}
        if form == "json":
            ids = {"missing_ids": self.scored.missing, "empty_ids": self.scored.empty}
            return json.dumps({**total, **ids, **sections}, ensure_ascii=False, indent=1) + "\n"
        if form == "csv":  # one table, so that any reader loads it
            return to_csv(
                [{"section": name, **row} for name, rows in {"total": [total], **sections}.items() for row in rows]
            )
        if form == "latex":
            return "\n".join(map(to_latex, [[total], *sections.values()]))
        aligned = [
            f"{row['id']}\n  REF: {row['reference']}\n  HYP: {row['hypothesis']}\n"
            for row in sections.pop("alignments", [])
        ]
        return "\n".join([*map(to_text, [[total], *sections.values()]), *aligned])

    def _named(self, row: Row) -> Row:
        if not self.characters:
            return row
        return {name.replace("wer", "cer").replace("words", "characters"): value for name, value in row.items()}

    def _total(self) -> Row:
        low, high = interval(self.scored, self._resampled_speakers())
        counts = {"missing": len(self.scored.missing), "empty": len(self.scored.empty)}
        return {"wer": self.scored.wer, "wer_low": low, "wer_high": high, **self.scored.summary(), **counts}

    def _resampled_speakers(self) -> Mapping[str, str] | None:
        return self.speakers if len(set(self.speakers.values())) > 1 else None

    def _sections(self) -> dict[str, list[Row]]:
        commonest = self.scored.confusions().most_common(self.confusions) if self.confusions else []
        sections: dict[str, list[Row]] = {
            "comparison": self._comparison(),
            "aurora": self._aurora(),
            "conditions": self._breakdown("condition", self.conditions),
            "speakers": self._breakdown("speaker", self.speakers),
            "confusions": [{"reference": pair[0], "hypothesis": pair[1], "count": count} for pair, count in commonest],
            "alignments": [_aligned(each) for each in self.scored.utterances] if self.alignments else [],
        }
        return {name: rows for name, rows in sections.items() if rows}

    def _comparison(self) -> list[Row]:
        if self.baseline is None:
            return []
        paired = compare(self.scored, self.baseline, self._resampled_speakers())
        low, high = paired.difference_interval
        row = {"baseline_wer": self.baseline.wer, "difference": paired.difference, "difference_low": low}
        return [{**row, "difference_high": high, "error_reduction": paired.error_reduction, "p_value": paired.p_value}]

    def _aurora(self) -> list[Row]:
        parsed = {label: AuroraCondition.parse(label) for label in set(self.conditions.values())}
        groups = {key: condition for key, label in self.conditions.items() if (condition := parsed[label])}
        if not groups or len(groups) < len(self.conditions):
            return []
        return [{"set": name, "wer": wer} for name, wer in aurora_averages(self.scored.by(groups)).items()]

    def _breakdown(self, name: str, groups: Mapping[str, str]) -> list[Row]:
        parts = self.scored.by(groups) if groups else {}
        return [{name: group, **parts[group].summary()} for group in sorted(parts)]


def _aligned(utterance: ScoredUtterance) -> Row:
    """Errors in capitals and gaps as stars, as sclite shows them."""
    lines: tuple[list[str], list[str]] = ([], [])
    for pair in utterance.alignment():
        shown = [(word or "").upper() if pair[0] != pair[1] else word or "" for word in pair]
        for line, word in zip(lines, shown, strict=True):
            line.append(word.ljust(max(map(len, shown)), " " if word else "*"))
    return {"id": utterance.id, "reference": " ".join(lines[0]).rstrip(), "hypothesis": " ".join(lines[1]).rstrip()}
