"""Messages go to standard error, one line each."""

import logging
import sys


def report(message: str) -> None:
    print("mmf:", " ".join(message.splitlines()), file=sys.stderr)


class Notices(logging.Handler):
    """Shows what the library logs. It finds `sys.stderr` each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        report(record.getMessage())
