import logging
from types import SimpleNamespace

from mmf.runtime import progress


def test_without_a_terminal_long_work_logs_a_line_now_and_then(monkeypatch, caplog):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter(range(0, 999, 20)).__next__))
    with caplog.at_level(logging.INFO, "mmf"):
        assert list(progress.track(range(8), "Mixing")) == list(range(8))
    assert caplog.messages == [f"Mixing: {done} of 8, about {left} min left" for done, left in ((3, 2), (5, 1), (7, 0))]
