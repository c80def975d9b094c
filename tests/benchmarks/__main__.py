"""Run the benchmarks, save the run in `.benchmarks`, and print its tables. Arguments are pytest's.

python -m tests.benchmarks [FILE ...] [-k EXPRESSION] [--benchmark-compare] [--trial]
"""

import subprocess
import sys

from tests.benchmarks.processes import ROOT
from tests.benchmarks.table import markdown, saved_runs

arguments, before = sys.argv[1:], saved_runs()
status = subprocess.call(
    [
        *(sys.executable, "-m", "pytest", "-o", "testpaths=tests/benchmarks", "-m", "not slow"),
        *("--benchmark-columns=min,max,rounds", "--benchmark-sort=name"),
        "--benchmark-quiet" if "--trial" in arguments else "--benchmark-autosave",
        *arguments,
    ],
    cwd=ROOT,
)
if saved_runs() != before:
    print(markdown(saved_runs()[-1]))
sys.exit(status)
