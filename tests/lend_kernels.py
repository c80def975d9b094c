"""Copies the checkout's compiled loops to an installation, which then need not compile them.

numba ignores any whose source, Python or numba differs.
"""

import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def lend_kernels(site):
    for file in (*ROOT.glob("bench/**/*.nb[ic]"), *ROOT.glob("ilmnn/**/*.nb[ic]")):
        target = Path(site, file.relative_to(ROOT))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)


if __name__ == "__main__":
    lend_kernels(sys.argv[1])
