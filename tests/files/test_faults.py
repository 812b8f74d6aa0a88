"""Kills, full disks, rival writers, Ctrl-C and closed pipes."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from mmf import Database
from mmf.cli import app
from mmf.cli.commands.demo import SAMPLES
from mmf.errors import DataError, ModelError
from mmf.experiments import recipe
from mmf.experiments.stages import Stage
from mmf.files import storage
from mmf.files.staging import JOURNAL
from mmf.formats.inputs import read_input

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /dev/full"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
STORED = Database.load(Path(__file__).parents[1] / "databases/version1/words")
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def command(*arguments):
    assert not app(list(map(str, arguments)), standalone_mode=False)


def forked(job):
    """Start `job` in a copy of this process, which has the models loaded."""
    if pid := os.fork():
        return pid
    try:
        job()
        os._exit(0)
    except KeyboardInterrupt:
        os._exit(130)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def stopped_at(step, number, job):
    """Send the signal just before the job's change to the disk of that number."""
    steps = itertools.count()

    def hook(event, arguments):
        if (event in CHANGES or (event == "open" and arguments[2] & os.O_WRONLY)) and next(steps) == step:
            signal.raise_signal(number)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(hook)
    job()


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def result(folder):
    """What a reader finds: of a model, only the files that its manifest names."""
    if (folder / storage.MANIFEST).exists():
        return len(Database.load(folder).sets)
    return {
        name: data
        for name, data in files(folder).items()
        if name[0] != "." and not name.endswith((".safetensors", ".onnx"))
    } or None


def _count(out, number):
    (out / "number").write_text(str(number) * 20_000)


@pytest.fixture(params=["train", "run", "enhance", "mix"])
def write(request, tmp_path, monkeypatch):
    """Writes version 0 or 1 of a result to `tmp_path/results/out`."""
    out = tmp_path / "results/out"
    shutil.copy(SAMPLES / "quiet.wav", tmp_path)
    for version in range(2):
        (tmp_path / f"{version}.csv").write_text(f"id,path,text\na,quiet.wav,{version}\nb/c,quiet.wav,{version}")

    def experiment(version, runner, report):
        (folder,) = runner.run([Stage(_count, number=version)])
        report.table("both", "Both", [{"number": (folder / "number").read_text() * 2}])
        report.data(f"only{version}", [{"number": version}])

    def write(version):
        common = (tmp_path / f"{version}.csv", "--out", out, "--jobs", 1)
        if request.param == "train":  # all that it writes
            replace(STORED, sets=STORED.sets if version else {}).save(out)
        elif request.param == "run":
            command("run", *common, "--stages", tmp_path / "stages")
        elif request.param == "enhance":
            command("enhance", *common, "--method", "dd", "--floor", -10 - version)
        else:
            command("mix", *common, "--noise", SAMPLES / "rumble-5dB.wav", "--snr", version)

    monkeypatch.setattr(recipe, "read_recipe", lambda path: (SimpleNamespace(run=experiment), int(path.stem)))
    write.out, write.results = out, []
    for version in range(2):
        write(version)
        write.results.append(result(out))
        shutil.rmtree(out)
    assert write.results[0] != write.results[1]
    return write


@pytest.mark.parametrize(
    ("write", "number", "again"),
    [
        *((name, signal.SIGKILL, True) for name in ("train", "run", "mix")),
        *((name, signal.SIGKILL, False) for name in ("train", "enhance")),
        *((name, signal.SIGINT, True) for name in ("train", "enhance")),
    ],
    indirect=["write"],
)
def test_a_stop_at_any_step_leaves_the_old_result_or_the_new(write, tmp_path, number, again):
    old, new = write.results[0] if again else None, write.results[1]
    for step in itertools.count():
        for folder in (write.out.parent, tmp_path / "stages"):
            shutil.rmtree(folder, ignore_errors=True)
        if again:
            write(0)
        ended = status(forked(partial(stopped_at, step, number, partial(write, 1))))
        if number == signal.SIGKILL and again and (write.out / JOURNAL).exists():
            found = {name: data for name, data in (result(write.out) or {}).items() if JOURNAL not in name}
            assert found in (old, new) or not found.keys() & {"manifest.csv", "README.md"}
            with pytest.raises(DataError, match="mixes two results"):
                read_input(write.out)
        else:
            assert result(write.out) in (old, new)
        write(1)
        assert result(write.out) == new
        if ended == 0:
            break
        assert ended in (-number, 1, 130)
    assert step > 3


def test_a_later_run_clears_what_a_killed_one_left(tmp_path):
    job = partial(
        command, "enhance", SAMPLES / "manifest.csv", "--method", "dd", "--out", tmp_path / "out", "--jobs", 1
    )
    job()  # a first run also writes caches, which would count as steps
    shutil.rmtree(tmp_path / "out")
    assert status(forked(partial(stopped_at, 8, signal.SIGKILL, job))) == -signal.SIGKILL
    assert any(name.endswith(".wav") for name in files(tmp_path))
    job()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_full_disk_is_named_and_changes_nothing(write, tmp_path):
    def job():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        with pytest.raises(OSError, match="too large") as raised:
            write(1)
        assert raised.value.filename.startswith(f"{write.out}/")
        assert "/." not in raised.value.filename

    write(0)
    before = files(write.out)
    assert status(forked(job)) == 0
    assert files(write.out.parent) == {f"out/{name}": data for name, data in before.items()}


def test_rival_writers_leave_one_whole_result(write, tmp_path):
    def slowly(version):
        rng = np.random.default_rng(os.getpid())
        sys.addaudithook(lambda event, _: event in CHANGES and time.sleep(rng.uniform(0, 0.003)))
        write(version)

    for turn in range(4):
        if turn % 2:
            shutil.rmtree(write.out)
            shutil.rmtree(tmp_path / "stages", ignore_errors=True)
        assert list(map(status, [forked(partial(slowly, version)) for version in (0, 1, 0)])) == [0, 0, 0]
        assert result(write.out) in write.results


def test_a_reader_gets_a_model_that_is_replaced_under_it(tmp_path, monkeypatch):
    def read_then_replace(*arguments, read=storage._read_manifest):
        manifest = read(*arguments)
        monkeypatch.undo()
        replace(STORED, sets={}).save(tmp_path)
        return manifest

    STORED.save(tmp_path)
    monkeypatch.setattr(storage, "_read_manifest", read_then_replace)
    assert Database.load(tmp_path).sets == {}


def test_an_earlier_copy_that_a_run_fails_to_replace_is_kept_and_named(tmp_path, capsys):
    command("enhance", SAMPLES / "manifest.csv", "--method", "dd", "--jobs", 1, "--out", tmp_path)
    before = files(tmp_path)
    assert app(["enhance", "gone/quiet.wav", "--method", "dd", "--out", str(tmp_path)], standalone_mode=False) == 1
    assert f"{tmp_path}/quiet.wav: is left from an earlier run" in capsys.readouterr().err
    assert files(tmp_path) == before


def test_an_output_that_cannot_be_written_is_refused_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelError, match="file: is a file"):
        command("train", "--noise", "absent", "--out", tmp_path / "file/db")


def start(*arguments, **options):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": buffered, **options}
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # even in a background job
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], process_group=0, preexec_fn=interruptible, **options
    )


def complaints(process):
    """Reading to the end also waits for every worker."""
    lines = process.communicate(timeout=120)[1].decode().splitlines()
    return [line for line in lines if "compiling" not in line]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_stop_with_forked_workers_is_quiet_and_leaves_nothing(tmp_path, send, number):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 80_000), 8000)
    (tmp_path / "m.csv").write_text("id,path\n" + "".join(f"{index},a.wav\n" for index in range(2000)))
    process = start("-m", "mmf", "enhance", tmp_path / "m.csv", "--method", "dd", "--jobs", 2, "--out", tmp_path / "o")
    wait_for(lambda: len(list(tmp_path.glob(".*/*/*.wav"))) > 60, process)
    send(process.pid, number)
    assert (complaints(process), process.returncode) == ([], 128 + number)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.wav", "m.csv"]


NEW_WORKERS = """
import pathlib, sys, time
from mmf.cli.stopping import quiet_stops
from mmf.runtime.parallel import Workers

def task(seconds, sign=sys.argv[1]):
    pathlib.Path(sign).touch()
    time.sleep(seconds)

with quiet_stops():
    list(Workers(2).map(task, [0, 1000]))
"""


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_new_workers_end_with_their_parent(tmp_path, send, number):
    process = start("-c", NEW_WORKERS, tmp_path / "began")
    wait_for((tmp_path / "began").exists, process)
    send(process.pid, number)
    assert not [line for line in complaints(process) if number == signal.SIGINT or "Traceback" in line]


INTERRUPTED_IMPORT = """
import runpy, signal, sys, threading, time

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def interrupt():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        (failing := threading.Thread(target=int, args=["x"])).start()
        failing.join()
        raise ImportError("as an extension module does") from error

module, how = sys.argv[1:]
sys.addaudithook(lambda event, arguments: event == "import" and arguments[0] == module and eval(how))
sys.argv[1:] = ["demo"]
runpy.run_module("mmf", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [("typer", "interrupt()"), ("numpy", "interrupt()"), ("numpy", "bool(Garbage()) and time.sleep(9)")],
)
def test_ctrl_c_during_imports_is_quiet(module, how):
    process = start("-c", INTERRUPTED_IMPORT, module, how)
    assert (complaints(process), process.returncode) == ([], -signal.SIGINT if module == "typer" else 130)


def test_output_that_cannot_be_written():
    score = ("-m", "mmf", "score", SAMPLES / "manifest.csv", SAMPLES / "manifest.csv")
    closed = start(*score, stdout=subprocess.PIPE)
    closed.stdout.close()
    assert (closed.stderr.read(), closed.wait()) == (b"", 1)
    with Path("/dev/full").open("w") as disk:
        full = start(*score, stdout=disk)
    assert (complaints(full), full.returncode) == (["mmf: standard output: No space left on device"], 1)


def test_an_install_and_a_home_that_cannot_be_written(tmp_path):
    # Permissions do not stop root, so a file stands where each cache folder would be made.
    package = shutil.copytree(SAMPLES.parent, tmp_path / "mmf", ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    command = [sys.executable, "-m", "mmf", "recognize", SAMPLES / "quiet.wav"]
    done = subprocess.run(command, cwd=tmp_path, env={"HOME": os.devnull}, capture_output=True, text=True, check=True)
    assert done.stdout == "quiet four one five two\n"
    assert "every time: set NUMBA_CACHE_DIR" in done.stderr
