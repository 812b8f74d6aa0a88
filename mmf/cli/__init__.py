"""The `mmf` command. Heavy imports wait inside the commands, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

from mmf import __version__
from mmf.cli import commands
from mmf.cli.messages import Notices, report
from mmf.cli.stopping import quiet_stops
from mmf.errors import MmfError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{_module.name}").app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mmf {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Speech recognition, SNR estimation and enhancement in noise."""
    notices = logging.getLogger("mmf")
    notices.handlers = [Notices()]
    notices.setLevel(logging.INFO)


def main() -> None:
    # Parallel work is by process, so that --jobs bounds the cores used.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Numba's import makes so many objects that collecting them, then and at exit, costs a fifth of a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        with quiet_stops(), _flushed_output():
            app(prog_name="mmf")
    except BrokenPipeError:
        sys.exit(1)
    except (MmfError, OSError, MemoryError) as error:
        report(_explain(error))
        sys.exit(1)


@contextmanager
def _flushed_output() -> Iterator[None]:
    """Left to the interpreter's exit, a closed pipe or a full disk would be reported with a traceback."""
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            error.filename = "standard output"
            raise


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory: use shorter input, or fewer --jobs" if isinstance(error, MemoryError) else str(error)
