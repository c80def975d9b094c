"""However much a run has to say, it fits one screen and ends with the answer."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_every_input import SCREEN_LINES

PEOPLE = np.repeat(np.arange(120), 3)
METRICS = ["l1", "l2", "linf", "cosine", "correlation"]


@pytest.fixture
def run(bench_command, tmp_path):
    """The lines of a run on faces with two columns of groups, and lists a, b and c."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 8))[PEOPLE] + 0.5 * rng.normal(size=(len(PEOPLE), 8))
    X[1] = X[0]
    faces = {"person": PEOPLE, "path": [f"{p}/{row}.jpg" for row, p in enumerate(PEOPLE)]}
    faces |= {"site": np.array([*"abcdefghij"])[PEOPLE % 10], "sex": np.where(PEOPLE % 2, "f", "m")}
    table = pd.DataFrame(faces).join(pd.DataFrame(X).add_prefix("e"))
    table.to_csv(tmp_path / "faces.csv", index=False)
    every = table.path.to_numpy()[np.array(np.triu_indices(len(X), 1)).T]
    for start, name in enumerate("abc"):
        pd.DataFrame(every[start::12]).to_csv(tmp_path / f"{name}.csv", index=False, header=False)

    def lines(words, metrics):
        words += "".join(f" --metric {metric}" for metric in METRICS[:metrics])
        status, text, errors = bench_command(
            "run", "--data", "faces.csv", *words.split(), "--jobs", 1
        )
        assert status == 0, errors
        assert len((errors + text).splitlines()) <= SCREEN_LINES, errors + text
        assert text.splitlines()[-1].startswith("Use ")
        return [" ".join(line.split()) for line in text.splitlines()]

    return lines


def test_groups_keep_their_sentences_where_their_tables_have_no_room(run):
    lines = run("--task verification --group site --group sex", metrics=5)
    assert sum(line.startswith(("By site", "By sex")) for line in lines) == 2
    assert any(line.startswith("→ raw") for line in lines)
    assert any(line.startswith("TAR at 0.01 % FAR 6 0.") for line in lines)


@pytest.mark.parametrize("lists", ["ab", "abc"])
def test_lists_stand_side_by_side(run, lists):
    lines = run(" ".join(f"--pairs set{name}={name}.csv" for name in lists), metrics=3)
    assert "Pipeline " + " ".join(f"set{name} EER" for name in lists) in lines
    [rare] = (line for line in lines if line.startswith("TAR at 0.1 % FAR 5 0."))
    assert rare.count("–") == len(lists)
