from pathlib import Path
from typing import Annotated

import typer

from mmf.cli.messages import report
from mmf.cli.options import Jobs

app = typer.Typer()


@app.command()
def adapt(
    noise: Annotated[Path, typer.Option(metavar="FILE", help="A recording of the noise alone, or a folder of types.")],
    out: Annotated[Path, typer.Option(metavar="DB", help="The database folder to write.")],
    db: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: OUT if it is one, else the bundled digits]")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Add your own noise to a database, with no speech corpus. The type is named after the file."""
    from mmf.jobs.train import adapt

    report(f"wrote {out}: its noises are {', '.join(adapt(noise, out, db).classifier.noises)}")
