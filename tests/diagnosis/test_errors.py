import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bench
from bench.data.score_files import Scores
from bench.diagnosis.diagnosis import diagnoses, tables_of
from bench.diagnosis.wording import left_out, summary
from bench.results.groups import group_rates
from bench.results.run import read_runs
from bench.running.score_files import run_of
from bench.tasks import cases
from bench.tasks.examining import all_pairs

RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(60), 7)
X = RNG.normal(size=(60, 6))[PERSON] + 0.6 * RNG.normal(size=(420, 6))
NAMES = np.array([f"=a folder with a long name/{p}/photo_{n:04}.jpg" for n, p in enumerate(PERSON)])
LIGHT, AGE = np.array(["day", "night"])[np.arange(420) % 2], 20.5 + PERSON
DISTANCE, SAME = cdist(X, X), PERSON[:, None] == PERSON


def run(folder, *, metric="l2", **options):
    table = pd.DataFrame({"path": NAMES, "person": PERSON, "light": LIGHT, "age": AGE})
    table.assign(**{f"e{n}": X[:, n] for n in range(6)}).to_csv(folder / "x.csv", index=False)
    bench.run(
        data=folder / "x.csv", features="e?", metric=metric, out=folder / "run", jobs=1, **options
    )
    errors = pd.read_csv(folder / "run/errors.csv")
    # The quote keeps a spreadsheet from running a name.
    row = {f"'{name}": at for at, name in enumerate(NAMES)}
    return errors.assign(a=errors.name.map(row), b=errors.other_name.map(row))


def pairs_in(errors, kind):
    return sorted(map(tuple, errors[errors.kind == kind][["a", "b"]].to_numpy().tolist()))


def where(marked):
    return sorted(map(tuple, np.argwhere(np.triu(marked, 1)).tolist()))


@pytest.mark.parametrize("metric", ["l2", lambda a, b: cdist(a, b)], ids=["built in", "own"])
def test_verification_lists_every_wrong_pair(tmp_path, monkeypatch, metric):
    monkeypatch.setattr(all_pairs, "_STRIP", 100)
    errors = run(tmp_path, task="verification", metric=metric)
    accepted = errors.threshold[0] + 1e-9 >= DISTANCE
    assert 0.009 < accepted[~SAME].mean() <= 0.01
    assert pairs_in(errors, "miss") == where(SAME & ~accepted)
    assert pairs_in(errors, "false match") == where(~SAME & accepted)
    np.testing.assert_allclose(errors.distance, DISTANCE[errors.a, errors.b], rtol=1e-6)
    assert errors.other_person.tolist() == PERSON[errors.b].tolist()
    assert errors.distance[0] == errors.distance.max()


def test_queries_with_a_gallery_of_their_own_list_every_wrong_pair(tmp_path, monkeypatch):
    monkeypatch.setattr(all_pairs, "_STRIP", 50)
    errors = run(tmp_path, protocol="closed_set", task="verification", threshold=1.8)
    outcomes = read_runs(tmp_path / "run")[0].outcomes(0)
    for outcome, (_, own) in zip(outcomes, errors.groupby("split"), strict=True):
        asks = np.isin(np.arange(420), outcome.queries)
        wrong = asks[:, None] & ~asks & ((DISTANCE <= 1.8) != SAME)
        assert sorted(own[["a", "b"]].to_numpy().tolist()) == np.argwhere(wrong).tolist()


@pytest.mark.parametrize("threshold", [2.0, None])
def test_a_cap_keeps_the_worst_and_is_said(tmp_path, monkeypatch, threshold):
    for module in (cases, all_pairs):
        monkeypatch.setattr(module, "MOST_FALSE", 50)
    errors = run(tmp_path, task="verification", threshold=threshold, cache=False)
    false = np.sort(DISTANCE[np.triu(~SAME & (errors.threshold[0] >= DISTANCE))])
    np.testing.assert_allclose(errors.distance[errors.kind == "false match"], false[:50], rtol=1e-6)
    runs = read_runs(tmp_path / "run")
    assert f"nearest 50 of the {len(false):,} false" in left_out(diagnoses(runs[0])[0])
    total = len(errors) - 50 + len(false)
    assert f"{len(errors):,} of the {total:,} errors" in [*summary(runs, None, written=True)][-1]


def test_retrieval_lists_the_wrong_first_answers(tmp_path):
    first = (DISTANCE + 1e9 * np.eye(420)).argmin(axis=1)
    expected = [(row, at) for row, at in enumerate(first) if not SAME[row, at]]
    assert pairs_in(run(tmp_path), "wrong person") == expected


def test_open_set_tells_its_three_errors_apart(tmp_path):
    errors = run(tmp_path, task="open_set", threshold=1.5)
    probes = read_runs(tmp_path / "run")[0].outcomes(0)[0].queries
    gallery = np.setdiff1d(np.arange(420), probes)
    expected = {"miss": [], "wrong person": [], "false alarm": [], "": []}
    for row, at in zip(probes, gallery[DISTANCE[probes][:, gallery].argmin(axis=1)], strict=True):
        named, kind = DISTANCE[row, at] <= 1.5, "wrong person" * (not SAME[row, at])
        enrolled = SAME[row, gallery].any()
        expected[(kind if named else "miss") if enrolled else "false alarm" * bool(named)] += [
            (row, at)
        ]
    for kind in [*expected][:3]:
        assert pairs_in(errors, kind) == expected[kind] != []


def test_a_lists_errors_are_those_of_its_accuracy_and_its_groups_are_crossed(tmp_path):
    first = np.tile(np.arange(410), 2)
    second = first + np.repeat([1, 2], 410) + 7 * (first % 3 == 0)
    same = SAME[first, second]
    listed = {"first": NAMES[first], "second": NAMES[second], "same": same * 1}
    pd.DataFrame(listed | {"fold": first // 82}).to_csv(tmp_path / "list.csv", index=False)
    errors = run(tmp_path, pairs=tmp_path / "list.csv", group=["light", "age"])
    assert 1 - len(errors) / 820 == pytest.approx(
        pd.read_csv(tmp_path / "run/results.csv").accuracy[0]
    )
    assert ((errors.distance > errors.threshold) == (errors.kind == "miss")).all()
    groups = pd.read_csv(tmp_path / "run/groups.csv").fillna({"other_group": ""})
    missed = DISTANCE[first, second] > groups.threshold[0] + 1e-9
    mixed = groups[(groups.group == "day") & (groups.other_group == "night")]
    assert mixed.fnmr.item() == pytest.approx(missed[same & (LIGHT[first] != LIGHT[second])].mean())
    ages = groups[groups.column == "age"]
    assert len(ages) == 5
    limit = float(ages.group.iloc[0].removeprefix("under "))
    assert ages.fnmr.iloc[0] == pytest.approx(missed[same & (AGE[first] < limit)].mean())


def test_a_lists_own_columns_are_factors(tmp_path):
    first, second = np.argwhere(np.triu(SAME | np.roll(SAME, 7, axis=1), 1))[::-1].T
    same, gap = SAME[first, second], DISTANCE[first, second].round(1) + 0.05
    listed = {"first": NAMES[first], "second": NAMES[second], "same": same * 1, "years": gap}
    pd.DataFrame(listed | {"fold": first // 84}).to_csv(tmp_path / "list.csv", index=False)
    run(tmp_path, pairs=tmp_path / "list.csv", metric=["l2", "l1"])
    factors = pd.read_csv(tmp_path / "run/factors.csv")
    assert factors.factor[factors.matters].unique().tolist() == ["years"]
    last = factors[factors.factor == "years"].iloc[-1]
    assert last.attempts == np.sum(same & (gap >= float(last.level.split()[0])))


def test_scores_are_listed_by_row_and_name_and_explained_by_their_columns():
    same, blur = np.arange(4000) % 2 == 0, RNG.random(4000)
    values = np.where(same, 3 - 3 * blur, 0) + 0.5 * RNG.normal(size=4000)
    values[0] = np.nan
    names = np.arange(8000).astype(str), np.arange(8000).reshape(2, -1)
    scores = Scores(values, same, names=names, attributes={"blur": blur}, grouped_by=("blur",))
    found = run_of([("a", scores)], threshold=1.0)
    tables = tables_of([found])
    errors = tables["errors.csv"].sort_values("row")
    assert (errors.row - 1).tolist() == np.flatnonzero((values >= 1) != same).tolist()
    assert errors.other_name.astype(int).tolist() == (errors.row + 3999).tolist()
    np.testing.assert_array_equal(errors.score, values[errors.row - 1])
    assert tables["factors.csv"].matters.all()
    assert tables["discard.csv"].query("recommended").side.item() == "high"
    assert group_rates(found).fnmr.is_monotonic_increasing
    assert group_rates(found).fnmr_against_rest.iloc[[0, -1]].tolist() == ["lower", "higher"]


def test_a_stored_run_gives_the_tables_that_were_written(tmp_path):
    run(tmp_path, task=["verification", "retrieval"], metric=["l2", "l1"])
    tables = tables_of(read_runs(tmp_path / "run"))
    assert tables.keys() == {"errors.csv", "factors.csv", "enrolment.csv"}
    for name, table in tables.items():
        written = pd.read_csv(tmp_path / "run" / name).select_dtypes("number").dropna(axis=1)
        np.testing.assert_allclose(written, table[written.columns].astype(float), rtol=1e-6)
        assert written.cell.nunique() == 2
