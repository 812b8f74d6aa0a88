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
    from mmf.audio import AudioFile
    from mmf.database import KIND, Database
    from mmf.errors import naming
    from mmf.files import storage
    from mmf.formats.inputs import read_noise_types
    from mmf.training.density import can_train_network
    from mmf.training.new_noise import add_noise_type

    exists = bool(storage.check_replaceable(out, KIND))
    database = Database.load(db or (out if exists else None))
    for name, paths in read_noise_types(noise).items():
        recordings = [AudioFile(path).mono(database.features.sample_rate) for path in paths]
        with naming(paths[0]):
            database = add_noise_type(database, name, recordings)
    database.save(out)
    if database.neural and not can_train_network():
        report("without PyTorch only `paper` gains, and `best` stays as it was: `pip install '.[train]'` adds it")
    report(f"wrote {out}: its noises are {', '.join(database.classifier.noises)}")
