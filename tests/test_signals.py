import os
import subprocess
import sys

import pytest

PROGRAM = """
import signal
from bench.signals import unwinding_on_signals

signal.signal(signal.SIGHUP, signal.{before})
with unwinding_on_signals(), unwinding_on_signals():
    try:
        signal.raise_signal(signal.SIGHUP)
        print("went on", flush=True)
    finally:
        signal.raise_signal(signal.SIGHUP)
        print("cleaned", flush=True)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("before", "status", "printed"),
    [("SIG_DFL", -1, "cleaned\n"), ("SIG_IGN", 0, "went on\ncleaned\n")],
)
def test_a_hangup_cleans_up_and_ends_the_process_unless_it_was_ignored(before, status, printed):
    command = [sys.executable, "-c", PROGRAM.format(before=before)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (status, printed, "")
