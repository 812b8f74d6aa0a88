"""Where the `mmf` command starts."""

import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the imports would print a traceback
    from mmf import cli

    cli.main()


if __name__ == "__main__":
    main()
