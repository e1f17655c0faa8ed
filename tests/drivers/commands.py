"""The `followsim` command, run as a user runs it."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def followsim(*words, cwd=None):
    """It gets Ctrl-C when the block ends, unless it has finished by then."""
    command = [sys.executable, "-m", "followsim.cli", *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                print(process.communicate(timeout=30)[1], file=sys.stderr)
            finally:
                process.kill()


def await_line(process, pattern):
    for line in process.stderr:
        if found := re.search(pattern, line):
            return found[0]
        print(line, end="", file=sys.stderr)
    raise AssertionError(f"it ended without printing {pattern}")


def result_in(folder):
    (path,) = folder.glob("*/result.json")
    return json.loads(path.read_text())
