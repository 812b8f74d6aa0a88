"""Ctrl-C and SIGTERM end a command without a word, once it has removed its scratch files."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ECHO_SECONDS = 1.0  # `timeout` and impatient people send a signal twice, which would cut the tidying short
_RETRY_SECONDS = 0.05


@contextmanager
def quiet_stops() -> Iterator[None]:
    """Both signals raise `KeyboardInterrupt`, and the exit status is 128 more than the signal's number."""
    stopped_by, raised_at = None, -_ECHO_SECONDS

    def stop(number: int, _: object) -> None:
        nonlocal stopped_by, raised_at
        if time.monotonic() - raised_at >= _ECHO_SECONDS:
            stopped_by, raised_at = signal.Signals(number), time.monotonic()
            threading.excepthook = lambda _: None  # joblib's thread may trip over a pool that is shut down as it starts
            raise KeyboardInterrupt

    def retry(lost: Any) -> None:
        """An exception cannot leave a destructor, or a callback from Numba's compiler."""
        nonlocal raised_at
        if stopped_by is None:
            sys.__unraisablehook__(lost)
        elif lost.exc_type is KeyboardInterrupt:
            raised_at = -_ECHO_SECONDS
            timer = threading.Timer(_RETRY_SECONDS, os.kill, [os.getpid(), stopped_by])
            timer.daemon = True
            timer.start()

    heeded = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) != signal.SIG_IGN]
    sys.unraisablehook = retry
    try:
        for each in heeded:
            signal.signal(each, stop)
        yield
    finally:
        for each in heeded:
            signal.signal(each, signal.SIG_IGN if stopped_by else signal.SIG_DFL)
        if stopped_by:  # whatever it became on the way: an interrupted import, for one, raises ImportError
            sys.exit(128 + stopped_by)
