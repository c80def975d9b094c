"""Several lists of pairs in one run, and what they are called."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import bench
from bench.cli.app import app
from bench.results.benchmarks import benchmark_names
from bench.results.manifest import DataRecord, Manifest, ProtocolRecord

PEOPLE = np.repeat(np.arange(60), 3)
FIRSTS = np.arange(0, len(PEOPLE), 3)
SAME = np.repeat([True, False], len(FIRSTS))


def dataset(name, seed, prefix=None, labelled=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 8))[PEOPLE] + rng.normal(size=(len(PEOPLE), 8))
    labels = {"labels": PEOPLE} if labelled else {}
    names = [f"{name if prefix is None else prefix}{row}.jpg" for row in range(len(X))]
    np.savez(name, embeddings=X, names=names, **labels)
    return X


def listed(file, prefix, photo=1):
    """Each person's first photo with another of theirs, and with one of their neighbour's."""
    sides = np.array([np.tile(FIRSTS, 2), np.append(FIRSTS, (PEOPLE[FIRSTS] ^ 1) * 3) + photo])
    rows = zip(*sides, SAME, strict=True)
    with open(file, "w") as out:  # noqa: PTH123
        out.writelines(f"{prefix}{a}.jpg,{prefix}{b}.jpg,{int(same)}\n" for a, b, same in rows)
    return sides


def auc(X, sides):
    return roc_auc_score(SAME, -np.linalg.norm(X[sides[0]] - X[sides[1]], axis=1))


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_model_is_charged_for_the_pairs_that_name_a_photo_it_failed_on(tmp_path):
    rng, person = np.random.default_rng(0), np.arange(120) // 3
    names = np.array([f"{who}/{row}.jpg" for row, who in enumerate(person)])
    whole = rng.normal(size=(40, 8))[person] + 0.4 * rng.normal(size=(120, 8))
    blind = np.where(np.isin(np.arange(120), [0, 119])[:, None], 0, whole)
    spared = [(row, row + step) for row in range(3, 114, 3) for step in (1, 3)]
    lists = {"spared": spared, "hit": [*spared, *((0, other) for other in (1, 2, 4, 7, 119))]}
    for name, rows in lists.items():
        (tmp_path / f"{name}.csv").write_text("".join(f"{names[a]},{names[b]}\n" for a, b in rows))
    data, pairs = bench.load((whole, person), names=names), [*tmp_path.glob("*.csv")]
    given = {"embeddings": {"whole": whole, "blind": blind}, "metric": "l2", "jobs": 1}
    table = bench.run(data=data, pairs=pairs, **given).set_index(["benchmark", "representation"])
    answered = (table.accuracy_with_failures / table.accuracy).to_dict()
    assert answered.pop(("hit", "blind")) == pytest.approx(len(spared) / len(lists["hit"]))
    assert [*answered.values()] == pytest.approx([1, 1, 1])
    assert set(table.loc["spared"].ranked_by) == {"accuracy"}
    assert set(table.loc["hit"].ranked_by) == {"accuracy_with_failures"}


def test_each_list_is_scored_on_the_data_that_has_its_faces():
    a, b = dataset("a", 0), dataset("b", 1)
    expected = {
        ("a.npz", "Easy"): auc(a, listed("one.csv", "a")),
        ("a.npz", "hard"): auc(a, listed("hard_pairs.csv", "a", 2)),
        ("b.npz", "B & co"): auc(b, listed("two.csv", "b")),
    }
    lists = ["--pairs", "B & co=two.csv", "--pairs", "Easy=one.csv", "--pairs", "hard_pairs.csv"]
    data = ["--data", "a.npz", "--data", "b.npz", "--metric", "l2"]
    done = CliRunner().invoke(app, ["run", *data, *lists, "--out", "run"])
    assert done.exit_code == 0, done.output
    assert "pairs(file" not in done.output
    first = pd.read_csv("run/results.csv").set_index(["dataset", "benchmark"])
    assert first.auc.to_dict() == pytest.approx(expected)
    again = bench.run(run="run").set_index(["dataset", "benchmark"])
    assert again.auc.to_dict() == pytest.approx(expected)


def test_datasets_with_the_same_file_names_and_no_labels_take_their_lists_in_order():
    a, b = (dataset(name, seed, "", labelled=False) for seed, name in enumerate("ab"))
    expected = [auc(a, listed("one.csv", "")), auc(b, listed("two.csv", "", 2))]
    given = {"data": ["a.npz", "b.npz"], "metric": "l2"}
    table = bench.run(**given, pairs={"A": "one.csv", "B": "two.csv"})
    assert table.auc.tolist() == pytest.approx(expected)
    listed("three.csv", "")
    with pytest.raises(bench.InputError, match="one --pairs for each --data"):
        bench.run(**given, pairs=["one.csv", "two.csv", "three.csv"])


def test_calibrate_takes_one_list_and_from_a_run_the_winners():
    dataset("a", 0, labelled=False), dataset("b", 1, labelled=False)
    listed("one.csv", "a"), listed("two.csv", "b")
    bench.run(data=["a.npz", "b.npz"], pairs=["B=two.csv", "A=one.csv"], metric="l2", out="run")
    named = bench.calibrate(data="a.npz", pairs="A=one.csv", metric="l2", fmr=0.3)
    assert bench.calibrate(run="run", fmr=0.3).threshold == named.threshold
    with pytest.raises(bench.InputError, match="takes one list"):
        bench.calibrate(data="a.npz", pairs=["one.csv", "two.csv"])


@pytest.mark.parametrize(
    ("lists", "problem"),
    [
        (["A=one.csv", "A=two.csv"], "has A twice"),
        (["A=one.csv", "B=./one.csv"], r"one\.csv twice"),
        (["one.csv", "two.csv", "other.csv"], r"other\.csv fits no --data"),
        (["one.csv", "again.csv"], "No list of --pairs is about b"),
        (["A="], "names no file"),
    ],
)
def test_lists_that_cannot_be_placed_are_refused(lists, problem):
    dataset("a", 0), dataset("b", 1)
    for name, prefix in {"one": "a", "again": "a", "two": "b", "other": "c"}.items():
        listed(f"{name}.csv", prefix)
    with pytest.raises(bench.InputError, match=problem):
        bench.run(data=["a.npz", "b.npz"], pairs=lists)


@pytest.mark.parametrize(
    ("files", "data", "names"),
    [
        (["lfw_pairs/pairs.txt"], "net", ["LFW"]),
        (["pairs.txt"], "lfw-deepfunneled", ["LFW"]),
        (["/home/ann/pairs.txt"], "staff.npz", ["staff"]),
        (["cfp/Protocol/Split/FF", "cfp/Protocol/Split/FP/"], "net", ["CFP-FF", "CFP-FP"]),
        (["meta/ijbc_template_pair_label.txt", "agedb_30.csv"], "net", ["IJBC", "agedb-30"]),
        (["day/pairs.txt", "night/pairs.txt"], "door", ["day/pairs.txt", "night/pairs.txt"]),
    ],
)
def test_unnamed_lists_are_called_after_their_files(files, data, names):
    specs = [f"pairs(file={file!r})" for file in files]
    manifest = Manifest.model_construct(
        data=DataRecord.model_construct(name=data),
        protocols=[ProtocolRecord(spec=spec, description="", splits=[]) for spec in specs],
    )
    assert [*benchmark_names(manifest).values()] == names
