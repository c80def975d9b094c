"""How each pipeline does across the datasets of one run."""

from collections.abc import Sequence

import pandas as pd

from bench.results.run import Run
from bench.results.table import results_table

_PIPELINE = ["protocol", "task", "representation", "metric"]


def across_datasets(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each pipeline, with its ``score on NAME`` and ``rank on NAME``; the best first.

    It is ``good_on_all`` if on every dataset it could be the best, and there is a winner at all.
    A pipeline that was skipped or failed on one has no ``mean_rank`` or ``worst_rank``.
    Datasets that each have their own default protocol share their rows.
    """
    tables = {run.manifest.data.name: _by_pipeline(run) for run in runs}
    each = pd.concat(tables, axis=1)
    protocols, ranks = (each.xs(part, axis=1, level=1) for part in ("protocol", "rank"))
    table = each.index.to_frame().assign(
        protocol=[" / ".join(row.dropna().unique()) for _, row in protocols.iterrows()],
        mean_rank=ranks.mean(axis=1, skipna=False),
        worst_rank=ranks.max(axis=1, skipna=False),
        good_on_all=each.xs("good", axis=1, level=1).eq(True).all(axis=1),
        **{f"{part} on {name}": each[name, part] for name in tables for part in ("score", "rank")},
    )
    table["board"] = each.groupby(["protocol", "task"], sort=False).ngroup().to_numpy()
    order = ["board", "mean_rank", "worst_rank"]
    return table.sort_values(order, ignore_index=True).drop(columns="board")


def _by_pipeline(run: Run) -> pd.DataFrame:
    """Indexed by the protocol's position, not its name."""
    own = results_table(run)
    own["score"] = [row.get(row["ranked_by"]) for row in own.to_dict("records")]
    has_winner = own.groupby(["protocol", "task"])["recommended"].transform("any")
    index = pd.MultiIndex.from_frame(own.assign(protocol=own["protocol"].factorize()[0])[_PIPELINE])
    return own.assign(good=own["ties_best"] & has_winner).set_index(index)
