"""The training loop, and a stage's checkpoint."""

import pytest
import torch

from mmf.experiments.stages import Runner, Stage, read_result
from mmf.runtime.parallel import Workers
from mmf.training.loop import Plan, fit

KILLS = []


def learn_a_sum(_out, checkpoint, muon):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Linear(8, 1))

    def draw(rng):
        return [rng.standard_normal((16, 3), "f4")]

    def loss(inputs):
        return (network(inputs)[:, 0] - inputs.sum(1)).square().mean()

    plan = Plan(60, 0.05, muon=muon)
    if KILLS:
        fit(network, draw, loss, plan, checkpoint, until=KILLS.pop())
        raise KeyboardInterrupt
    return fit(network, draw, loss, plan, checkpoint)


@pytest.mark.parametrize("muon", [True, False])
def test_a_killed_stage_resumes_at_its_checkpoint_and_ends_as_an_unbroken_one(tmp_path, muon):
    stage, runner = Stage(learn_a_sum, muon=muon), Runner(tmp_path, Workers(1))
    unbroken = learn_a_sum(None, None, muon)
    assert unbroken[-1] < unbroken[0] / 10
    KILLS.append(25)
    with pytest.raises(KeyboardInterrupt):
        runner.run([stage])
    assert read_result(*runner.run([stage])) == unbroken[25:]
    assert not list(tmp_path.glob(".*.checkpoint"))
