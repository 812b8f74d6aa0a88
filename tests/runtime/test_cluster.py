import operator

import pytest

from mmf.cli.commands.demo import SAMPLES
from mmf.errors import MmfError
from mmf.runtime import cluster
from mmf.runtime.parallel import Workers

distributed = pytest.importorskip("distributed")


@pytest.fixture
def local():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as made:
        yield made


def test_a_batch_of_several_parts_gives_what_it_gives_here(cli, local, tmp_path):
    rows = [f"u{index},{SAMPLES}/{'gone' if index == 40 else 'quiet'}.wav,{index / 100}" for index in range(70)]
    (tmp_path / "m.csv").write_text("\n".join(["id,path,start", *rows]))
    command = ("analyze", tmp_path / "m.csv", "--format", "csv", "--snr-estimator", "detector")
    here, there = cli(*command, status=1), cli(*command, "--scheduler", local.scheduler_address, status=1)
    assert len(there.stdout.splitlines()) == 70
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)


def test_a_task_that_crashes_ends_in_a_message(local):
    with pytest.raises(MmfError, match=r"the cluster failed \(TypeError"):
        list(Workers(scheduler=local.scheduler_address).map(operator.neg, [1, [2]]))


def test_a_cluster_without_workers_ends_in_a_message(local, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERLESS_SECONDS", 0.2)
    local.scale(0)
    local.sync(local._correct_state)
    with pytest.raises(MmfError, match="no workers"):
        list(Workers(scheduler=local.scheduler_address).map(abs, [1, 2]))


def test_a_scheduler_that_stops_ends_in_a_message(local, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 2)
    outcomes = Workers(scheduler=local.scheduler_address).map(abs, range(100))
    assert next(outcomes) == 0
    local.close()
    with pytest.raises(MmfError, match="the cluster"):
        list(outcomes)
