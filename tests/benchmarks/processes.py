"""Running Python in a process whose memory is watched."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

THREADS = 2
ROOT = Path(__file__).parents[2]
_SAMPLE_SECONDS = 0.05


class Finished(NamedTuple):
    peak_mb: float
    stdout: str
    stderr: str


def _resident_mb(process):
    """With its descendants. Pages that several of them share count once for each."""
    with suppress(psutil.Error):
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 1e6
    return 0


def python(*arguments, **environment):
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), THREADS)
    environment = os.environ | {name: str(v) for name, v in (limits | environment).items()}
    command, peak = [sys.executable, *map(str, arguments)], 0
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    process = psutil.Popen(command, cwd=ROOT, env=environment, text=True, **pipes)
    with ThreadPoolExecutor(1) as pool:
        output = pool.submit(process.communicate)
        while not wait([output], _SAMPLE_SECONDS).done:
            peak = max(peak, _resident_mb(process))
    done = Finished(peak, *output.result())
    assert process.wait() == 0, done.stderr
    return done
