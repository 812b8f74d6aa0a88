from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(name="corpus", help="Fetch the open corpora.", no_args_is_help=True)


@app.command()
def download(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CORPUS]...", help="[default: the five small ones]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: MMF_CORPORA, or the cache folder]")] = None,
) -> None:
    """Fetch and check corpora. Those that are whole already stay.

    The small ones are an4, fsdd, moodist, esc10 and librispeech. The others are common-voice, speechocean,
    mini-librispeech, speech-commands, left-right, esc50, esc50-meta, music, coffee, arabic and cmudict.
    """
    from mmf.corpora.download import download_corpora

    print(download_corpora(names or (), out))
