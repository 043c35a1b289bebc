"""The shell, as the command `datafusion-spatial-cli`."""

import signal
import sys

from . import _native


def main() -> None:
    # The shell handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.shell(["datafusion-spatial-cli", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
