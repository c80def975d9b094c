from itertools import combinations

import pytest

import bench

FIGURES = """
pairs = {pairs}
[[figures]]
source = "Table 1"
label = "Pixels"
protocol = "pairs"
representation = "raw"
metric = "l2"
values = {{ accuracy = 0.0 }}
tolerance = 0.01
"""


@pytest.mark.parametrize(("pairs", "shown"), [(380, True), (6000, False)])
def test_figures_stand_only_beside_a_list_of_their_length(bench_command, tmp_path, pairs, shown):
    names = bench.load("orl").names
    rows = [f"{a},{b},{k}" for k in (0, 1) for a, b in combinations(names[20 * k :][:20], 2)]
    (tmp_path / "list.csv").write_text("\n".join(["first,second,fold", *rows]))
    (tmp_path / "figures.toml").write_text(FIGURES.format(pairs=pairs))
    (tmp_path / "mine.toml").write_text(
        'representations = "raw"\nmetrics = "l2"\npublished = "figures.toml"'
    )
    status, out, error = bench_command("run", "--suite", "mine.toml", "--pairs", "list.csv")
    assert status == 0, error
    assert ("Published figures reproduced, of 1" in out) == shown
