"""Runs a whole process on one core and measures it."""

import os
import subprocess
import tempfile
import time
from typing import NamedTuple


class Run(NamedTuple):
    cpu_seconds: float  # user and system, with its children; other work on the machine hardly changes it
    wall_seconds: float
    peak_mb: float
    output: str


def run(*command: object, cores: int = 1, **variables: str) -> Run:
    # A forked child would inherit this process's peak memory, so GNU time does the measuring.
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    with tempfile.NamedTemporaryFile("r") as usage:
        measured = ["taskset", "-c", allowed, "time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)]
        began = time.perf_counter()
        output = subprocess.run(
            measured, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | variables
        ).stdout
        wall = time.perf_counter() - began
        user, system, kilobytes = map(float, usage.read().split())
    return Run(user + system, wall, kilobytes / 1024, output)
