"""Runs Kaldi's programs and mmf's commands, never through a shell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from mmf.errors import MmfError


def check_installed() -> None:
    if not all(map(shutil.which, ("gmm-est", "fstcompile"))):
        raise MmfError("Kaldi's programs are not on PATH: `micromamba install -c conda-forge kaldi` brings them")


def call(*command: object, folder: Path | None = None) -> str:
    """Run one program in `folder`, on one thread, and return its output."""
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    arguments = [str(each) for each in command]
    done = subprocess.run(arguments, cwd=folder, env=os.environ | threads, capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise MmfError(f"{arguments[0]} failed: {next((line for line in lines if 'ERROR' in line), lines[-1])}")
    return done.stdout


def call_mmf(*arguments: object) -> None:
    call(sys.executable, "-m", "mmf", *arguments, "--jobs", 1)
