from pathlib import Path
from typing import Annotated

import typer

from mmf.cli.messages import report

app = typer.Typer(name="corpus", help="Fetch the open corpora.", no_args_is_help=True)


@app.command()
def download(
    names: Annotated[list[str] | None, typer.Argument(metavar="[CORPUS]...", help="[default: all five]")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: MMF_CORPORA, or the cache folder]")] = None,
) -> None:
    """Fetch and check an4, fsdd, moodist, esc10 and librispeech. Files that are already right stay."""
    from mmf.corpora import download as fetching
    from mmf.corpora.location import corpora_root
    from mmf.errors import check_choice

    root = out or corpora_root()
    for name in names or ():
        check_choice("corpus", name, fetching.ARCHIVES)
    for name in names or fetching.ARCHIVES:
        files = fetching.registry(name)
        fetched = fetching.download(root / name, fetching.ARCHIVES[name], files)
        report(f"{name}: {len(files)} files checked, {fetched} fetched")
    print(root)
