from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.messages import report

app = typer.Typer()

_SHOWN_IDS = 3


@app.command()
def score(
    reference: Annotated[
        Path, typer.Argument(metavar="REF", help="Kaldi text or directory, trn, MLF, CTM or manifest.")
    ],
    hypothesis: Annotated[Path, typer.Argument(metavar="HYP", help="In any of the same forms.")],
    form: Annotated[Literal["table", "json", "csv", "latex"], typer.Option("--format")] = "table",
    against: Annotated[Path | None, typer.Option(metavar="HYP", help="A baseline, for a paired test.")] = None,
    utt2spk: Annotated[Path | None, typer.Option(metavar="FILE", help="Lines of `id speaker`.")] = None,
    utt2cond: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Lines of `id condition`; `id A car 10` gives the Aurora average."),
    ] = None,
    confusions: Annotated[int, typer.Option(min=0, metavar="N", help="List the N commonest errors.")] = 0,
    alignments: Annotated[bool, typer.Option("--alignments", help="Show each utterance's aligned words.")] = False,
) -> None:
    """Count word errors, with a bootstrap interval."""
    from mmf import scoring
    from mmf.cli.score_report import ScoreReport
    from mmf.errors import DataError, naming
    from mmf.formats.kaldi import read_table
    from mmf.formats.transcripts import read_transcripts

    references = read_transcripts(reference)

    def scored(path: Path) -> scoring.Score:
        texts = read_transcripts(path).texts
        with naming(path):
            result = scoring.score(references.texts, texts)
        for kind, keys in (("missing", result.missing), ("empty", result.empty)):
            if keys:
                shown = ", ".join(keys[:_SHOWN_IDS]) + (", ..." if len(keys) > _SHOWN_IDS else "")
                report(f"{path}: {len(keys)} {kind} hypotheses count as deletions ({shown})")
        return result

    if not any(references.texts.values()):
        raise DataError(f"{reference}: holds no words")
    speakers = read_table(utt2spk) if utt2spk else references.speakers
    conditions = read_table(utt2cond) if utt2cond else references.conditions
    for groups, source in ((speakers, utt2spk), (conditions, utt2cond)):
        if groups and (absent := references.texts.keys() - groups.keys()):
            raise DataError(f"{source or reference}: gives no speaker or condition for {min(absent)!r}")
    baseline = scored(against) if against else None
    print(ScoreReport(scored(hypothesis), speakers, conditions, baseline, confusions, alignments).render(form), end="")
