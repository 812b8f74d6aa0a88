"""What all the benchmarks share: timing a process or a call, choosing parts, and keeping the tables."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from mmf.files.storage import write_file

Value = TypeVar("Value")

HERE = Path(__file__).parent
MMF = (sys.executable, "-m", "mmf")
WORK = Path("build/benchmarks").absolute()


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


def timed(work: Callable[..., Value], *arguments: object) -> tuple[Value, float]:
    """What a call returns, and its CPU seconds."""
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of `repeats` calls."""
    return min(timed(work)[1] for _ in range(repeats))


def interleaved(works: Iterable[Callable[[], object]], rounds: int) -> list[tuple[float, ...]]:
    """Each call's CPU seconds in every round, after one that warms up. Taking turns spreads other load evenly."""
    works = list(works)
    _, *spent = ([cpu_seconds(work) for work in works] for _ in range(1 + rounds))
    return list(zip(*spent, strict=True))


def parts_parser(description: str, parts: Iterable[Callable]) -> argparse.ArgumentParser:
    """A command line whose `parts` are the functions that it names, or an empty list."""
    by_name = {part.__name__: part for part in parts}

    def part(name: str) -> Callable:
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(by_name)}")
        return by_name[name]

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=part, metavar="PART", help=", ".join(by_name))
    return parser


def publish(name: str, page: str, *, keep: bool = True) -> None:
    """Print a page, and keep it in results/."""
    if keep:
        write_file(HERE / f"results/{name}.md", page)
    print(f"{name}\n\n{page}", flush=True)
