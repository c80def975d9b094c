"""Several models on the same faces, and several datasets in one run."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import bench
from bench.results.run import read_runs
from tests.tasks.stored import read_run

LABELS = np.repeat([f"p{n}" for n in range(20)], 5)
NAMES = np.array([f"{label}/{row % 5}.jpg" for row, label in enumerate(LABELS)])
QUICK = {"protocol": "leave_one_out", "metric": "l2", "jobs": 1}


def model(noise, dim):
    rng = np.random.default_rng(dim)
    return rng.normal(size=(20, dim)).repeat(5, axis=0) + noise * rng.normal(size=(100, dim))


MODELS = {"good": model(0.6, 12), "fair": model(1.1, 10), "poor": model(2, 14)}


def alone(vectors, labels=LABELS, rep="raw"):
    return bench.run(data=(vectors, labels), rep=rep, **QUICK)["map"][0]


def scores(table):
    return table.set_index("representation")["map"].to_dict()


def write_table(path, vectors, rows, names=NAMES, labels=LABELS):
    table = pd.DataFrame(vectors).add_prefix("e").assign(person=labels)
    (table if names is None else table.assign(file=names)).iloc[rows].to_csv(path, index=False)
    return path


def test_three_formats_and_orders_score_as_they_do_alone(bench_command, tmp_path):
    a, b, c = (np.random.default_rng(seed).permutation(100) for seed in range(3))
    windows = np.char.add("C:\\faces\\", np.char.replace(NAMES, "/", "\\"))
    write_table(tmp_path / "good.csv", MODELS["good"], a, windows)
    np.savez(tmp_path / "b.npz", embeddings=MODELS["fair"][b], labels=LABELS[b], names=NAMES[b])
    bare = np.char.replace(NAMES, ".jpg", "").astype(object)
    variables = {"features": MODELS["poor"][c], "labels": LABELS[c].astype(object)}
    savemat(tmp_path / "poor-v1.2.mat", variables | {"names": bare[c]})
    files = ["good.csv", "fair=b.npz", "poor-v1.2.mat"]
    flags = [word for file in files for word in ("--embeddings", file)]
    status, out, _ = bench_command("run", *flags, "--metric", "l2", "--out", "out")
    table = pd.read_csv(tmp_path / "out" / "results.csv")
    assert status == 0
    assert table.representation.tolist() == ["good", "fair", "poor-v1.2"]
    assert table["map"].tolist() == pytest.approx([*map(alone, MODELS.values())])
    assert table.recommended.tolist() == table.ties_best.tolist() == [True, False, False]
    assert "Use good × l2." in out


@pytest.mark.parametrize(
    "given",
    [
        {"embeddings": MODELS, "labels": LABELS},
        {"embeddings": {name: (vectors, LABELS) for name, vectors in MODELS.items()}},
        {"embeddings": MODELS, "data": (MODELS["poor"], LABELS)},
    ],
)
def test_a_dict_of_arrays(given):
    expected = {name: alone(vectors) for name, vectors in MODELS.items()}
    assert scores(bench.run(**given, **QUICK)) == pytest.approx(expected)


def test_later_steps_follow_each_model_or_a_named_one():
    two = {"embeddings": {name: MODELS[name] for name in ("good", "fair")}, "labels": LABELS}
    found = scores(bench.run(**two, rep=["raw", "l2norm"], **QUICK))
    assert found.keys() == {"good", "fair", "good | l2norm", "fair | l2norm"}
    assert found["fair | l2norm"] == pytest.approx(alone(MODELS["fair"], rep="l2norm"))
    assert scores(bench.run(**two, rep="fair | sqrt", **QUICK)).keys() == {"fair | sqrt", "good"}


def test_a_network_stands_beside_lbp(few_faces):
    vectors = MODELS["good"][:72]
    found = scores(bench.run(data=few_faces, embeddings={"net": vectors}, rep="lbp", **QUICK))
    expected = {"lbp": alone(*few_faces, rep="lbp"), "net": alone(vectors, few_faces[1])}
    assert found == pytest.approx(expected)


def test_missing_faces_are_counted_named_and_left_out_for_all(tmp_path):
    files = [
        write_table(tmp_path / "good.csv", MODELS["good"], np.arange(1, 100)),
        write_table(tmp_path / "fair.csv", MODELS["fair"], np.arange(98)[::-1]),
    ]
    found = scores(bench.run(embeddings=files, out=tmp_path / "out", **QUICK))
    assert found["fair"] == pytest.approx(alone(MODELS["fair"][1:98], LABELS[1:98]))
    first, second = read_run(tmp_path / "out").manifest.data.warnings
    assert first.startswith("2 faces of good missing from fair")
    assert "'p19/3.jpg', 'p19/4.jpg'" in first
    assert "'p0/0.jpg'" in second


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"rows": np.arange(100)[::-1], "names": None}, "cannot be matched by order"),
        ({"rows": np.arange(99), "names": None}, "100 and 99 rows"),
        ({"rows": np.arange(100), "labels": np.roll(LABELS, 1)}, "disagree on who"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(tmp_path, second, message):
    files = [
        write_table(tmp_path / "a.csv", MODELS["good"], np.arange(100)),
        write_table(tmp_path / "b.csv", MODELS["fair"], **second),
    ]
    with pytest.raises(bench.InputError, match=message):
        bench.run(embeddings=files, **QUICK)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"embeddings": MODELS}, "need labels"),
        ({"embeddings": ["a/x.csv", "b/x.npz"]}, "Two are called 'x'"),
        ({"embeddings": {"a": MODELS["good"], "b": np.ones((9, 2))}, "labels": LABELS}, "9 rows"),
        ({"embeddings": {"a": np.full((100, 2), np.nan)}, "labels": LABELS}, "NaN"),
        ({"embeddings": MODELS, "data": ["orl", "iris"]}, "at most once"),
        ({"data": ["iris", "iris"], "rep": "raw"}, "twice"),
        ({"margin": 2}, "--margin"),
    ],
)
def test_bad_arguments_name_their_fault(given, message):
    with pytest.raises(bench.InputError, match=message):
        bench.run(**given, **QUICK)


def test_several_datasets_share_a_table_a_folder_and_a_report(bench_command, tmp_path):
    for name in ("good", "fair"):
        vectors = MODELS[name] * np.geomspace(1, 3, MODELS[name].shape[1])
        np.savez(tmp_path / f"{name}.npz", embeddings=vectors, labels=LABELS)
    metrics = ["--metric", "l2", "--metric", "linf", "--metric", "chi2"]
    command = ["run", *metrics, "--protocol", "leave_one_out", "--jobs", "1", "--out"]
    status, out, _ = bench_command(*command, "both", "--data", "good.npz", "--data", "fair.npz")
    assert status == 0
    assert out.splitlines()[-1].startswith("Use raw × l2. It is the choice in both conditions.")
    bench_command(*command, "one", "--data", "fair.npz")

    both, one = (pd.read_csv(tmp_path / name / "results.csv") for name in ("both", "one"))
    assert both.dataset.tolist() == ["good.npz"] * 3 + ["fair.npz"] * 3
    np.testing.assert_array_equal(both["map"][3:], one["map"])
    across = pd.read_csv(tmp_path / "both" / "datasets.csv")
    np.testing.assert_array_equal(across["rank on fair.npz"], [1, 2, np.nan])
    assert across.good_on_all.tolist() == [True, False, False]
    assert [run.manifest.data.name for run in read_runs(tmp_path / "both")] == [*both.dataset[::3]]
    assert bench.compare("one", "both").dataset.tolist() == ["fair.npz"] * 2
    assert bench_command("report", "both")[0] == 0


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_advice_to_name_an_encoding_works_for_lists(bench_command, tmp_path, encoding):
    names = np.char.replace(NAMES, "p1/", "Zoë/")
    np.savez(tmp_path / "e.npz", embeddings=MODELS["good"], labels=LABELS, names=names)
    rows = [(a, a + step) for a in range(0, 95, 5) for step in (1, 5)]
    lists = {
        "--pairs": [f"{names[a]},{names[b]},{int(b - a == 1)}" for a, b in rows],
        "--scores": [
            "score,same,Qualité",
            *(f"{1 / (b - a)},{int(b - a == 1)},x" for a, b in rows),
        ],
    }
    for flag, lines in lists.items():
        (tmp_path / "list.csv").write_text("\n".join(lines), encoding=encoding)
        command = ["run", flag, "list.csv", *["--embeddings", "e.npz"] * (flag == "--pairs")]
        status, _, errors = bench_command(*command)
        assert (status, "--encoding" in errors) == (2, True)
        assert bench_command(*command, "--encoding", encoding, "--jobs", "1")[0] == 0
