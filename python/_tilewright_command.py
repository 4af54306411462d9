"""The `tilewright` command. It lies outside the package, whose import takes far longer than most commands."""

import os
import signal
import sys


def main() -> None:
    """Becomes the package's program, so signals and the exit status need no passing on."""
    program = os.path.join(os.path.dirname(__file__), "tilewright", "bin", "tilewright")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot run {program}: {error.strerror}. Install the tilewright package again.")
