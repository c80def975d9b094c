"""The verdict's promises on real people, of whom a few have hundreds of photos.

`python -m tests.statistics.best_set_on_lfw FOLDER` prints the table in the docs.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.data.faces import Faces
from bench.protocols.divisions import leave_one_out, verification
from bench.results.conditions import conditions
from tests.results.made_up import run_of

PROTOCOLS = {"mAP": leave_one_out, "EER by person": partial(verification, train=0)}
# Each rival gets so many of dlib's features, dealt anew in each draw: equal sizes truly tie.
SIZES = np.array([32, 32, 32, 30, 24])


def rates(folder, protocol, people, draws):
    """How often the best is in the set, one past the margin passes, and gaps and scores are held.

    The truth is the mean over the draws, since a score depends on how many people are searched.
    """
    data, rng = np.load(Path(folder) / "lfw_dlib.npz"), np.random.default_rng(0)
    features, person = data["embeddings"], np.unique(data["labels"], return_inverse=True)[1]
    repeated, rows = np.flatnonzero(np.bincount(person) > 1), []
    for draw in range(draws):
        kept = np.isin(person, rng.choice(repeated, people, replace=False))
        cells = {
            str(n): features[kept][:, rng.permutation(128)[:size]] for n, size in enumerate(SIZES)
        }
        run = run_of(cells, Faces(features[kept], person[kept]), protocol)
        rows += [vars(row) | {"draw": draw} for row in conditions(run)[0].rows]
    table = pd.DataFrame(rows)
    truth = table.groupby(SIZES[table.cell])[["merit", "score"]].transform("mean")
    gap = truth.merit.max() - truth.merit
    passed = (table.gap_high <= table.margin) & (gap > 0.1 * (1 - truth.merit.max()))
    return (
        table.ties_best[gap == 0].mean(),
        passed.groupby(table.draw).any().mean(),
        gap.between(table.gap_low, table.gap_high).mean(),
        truth.score.between(table.low, table.high).mean(),
    )


if __name__ == "__main__":
    for name, protocol in PROTOCOLS.items():
        for people in (30, 100):
            found = " | ".join(f"{rate:.1%}" for rate in rates(sys.argv[1], protocol, people, 300))
            print(f"| {name} | {people} | {found} |", flush=True)
