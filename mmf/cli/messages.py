"""Messages go to standard error, one line each."""

import sys


def report(message: str) -> None:
    print("mmf:", " ".join(message.splitlines()), file=sys.stderr)
