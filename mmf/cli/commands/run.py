from pathlib import Path
from typing import Annotated

import typer

from mmf.cli.options import Jobs, Scheduler

app = typer.Typer()


@app.command()
def run(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE.toml")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: exp/RECIPE]")] = None,
    stages: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Finished stages, which recipes share. [default: OUT/../stages]"),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run an experiment, resuming from its finished stages."""
    from mmf.experiments.recipe import run_recipe
    from mmf.runtime.parallel import Workers

    out = out or Path("exp", recipe.stem)
    print(run_recipe(recipe, out, stages or out.absolute().parent / "stages", Workers(jobs, scheduler)), end="")
