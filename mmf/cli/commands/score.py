from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def score(
    reference: Annotated[
        Path, typer.Argument(metavar="REF", help="Kaldi text or directory, trn, MLF, STM, CTM or manifest.")
    ],
    hypothesis: Annotated[
        Path, typer.Argument(metavar="HYP", help="In any of those forms but STM, against which it is a CTM.")
    ],
    form: Annotated[Literal["table", "json", "csv", "latex"], typer.Option("--format")] = "table",
    against: Annotated[Path | None, typer.Option(metavar="HYP", help="A baseline, for a paired test.")] = None,
    utt2spk: Annotated[Path | None, typer.Option(metavar="FILE", help="Lines of `id speaker`.")] = None,
    utt2cond: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Lines of `id condition`; `id A car 10` gives the Aurora average."),
    ] = None,
    ids: Annotated[
        bool | None, typer.Option("--ids/--no-ids", help="Whether plain lines begin with an id, if that is in doubt.")
    ] = None,
    characters: Annotated[bool, typer.Option("--characters", help="Give the character error rate.")] = False,
    ignore_punctuation: Annotated[bool, typer.Option("--ignore-punctuation", help="Compare the words alone.")] = False,
    confusions: Annotated[int, typer.Option(min=0, metavar="N", help="List the N commonest errors.")] = 0,
    alignments: Annotated[bool, typer.Option("--alignments", help="Show each utterance's aligned words.")] = False,
) -> None:
    """Count word or character errors, with a bootstrap interval."""
    from mmf.jobs.score import ScoreSettings, score_files

    settings = ScoreSettings(against, utt2spk, utt2cond, ids, characters, ignore_punctuation, confusions, alignments)
    print(score_files(reference, hypothesis, settings).render(form), end="")
