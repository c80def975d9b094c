import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from bench.data.score_files import Scores
from bench.errors import InputError
from bench.report.page import write_report
from bench.results.cautions import cautions
from bench.results.run import write_run
from bench.results.scores import cell_scores
from bench.results.table import results_table
from bench.running.score_files import run_of
from bench.statistics.paired import difference
from bench.tasks.tally import PairTask, roc
from tests.data.score_reading import read_scores, score_run
from tests.tasks.stored import read_run

_rng = np.random.default_rng(0)
SAME = _rng.random(1500) < 0.4
FIRST = _rng.integers(60, size=len(SAME))
SECOND = np.where(SAME, FIRST, (FIRST + _rng.integers(1, 60, len(SAME))) % 60)
SCORE = np.round(_rng.normal(2 * SAME), 6)


def written(tmp_path, line="{score},{same}", header="score,same", score=SCORE, name="s.csv"):
    lines = [header] if header else []
    for n, (value, same, a, b) in enumerate(zip(score, SAME, FIRST, SECOND, strict=True)):
        cells = {"n": n, "score": value, "same": int(same), "a": a, "b": b, "truth": same}
        cells |= {"word": "genuine" if same else "impostor", "sign": 2 * int(same) - 1}
        lines.append(line.format(**cells, comma=str(value).replace(".", ",")))
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    return tmp_path / name


def scored(values, same=SAME):
    return results_table(run_of([("a", Scores(np.asarray(values, float), same))])).iloc[0]


@pytest.mark.parametrize("digits", [6, 0], ids=["distinct", "tied"])
def test_measures_agree_with_scikit_learn(digits):
    score = SCORE.round(digits)
    far, tar, _ = roc_curve(SAME, score, drop_intermediate=False)
    row = scored(score)
    assert row.auc == pytest.approx(roc_auc_score(SAME, score))
    assert row.eer == pytest.approx(np.interp(1, far + tar, far))
    assert row["tar_at_0.01"] == pytest.approx(tar[far <= 0.01].max())
    assert np.mean(score[SAME] >= row["threshold_at_0.01"]) == pytest.approx(row["tar_at_0.01"])
    assert row.resampled == "pairs"


def test_many_scores_are_as_exact_and_their_interval_as_wide_as_theory_says():
    rng = np.random.default_rng(0)
    same = np.arange(300_000) % 2 == 0
    score = rng.normal(0.1 * same).round(3)
    row = scored(score, same)
    assert row.auc == pytest.approx(roc_auc_score(same, score), abs=1e-12)
    assert row.auc_high - row.auc_low == pytest.approx(3.92 * np.sqrt(2 / 12 / 150_000), rel=0.1)


@pytest.mark.parametrize("digits", [12, 5, 1])
@pytest.mark.parametrize("genuine_share", [0.05, 0.5])
def test_threads_change_nothing(genuine_share, digits):
    rng = np.random.default_rng(0)
    same = rng.random(400_000) < genuine_share
    score = rng.normal(2 * same).round(digits)
    alone, shared = (run_of([("a", Scores(score, same))], jobs=jobs) for jobs in (1, 3))
    pd.testing.assert_frame_equal(results_table(alone), results_table(shared))
    assert results_table(shared).auc[0] == pytest.approx(roc_auc_score(same, score), abs=1e-12)


def test_equal_scores_are_chance_and_separate_ones_perfect():
    assert scored(np.ones(len(SAME)))[["eer", "auc"]].tolist() == [0.5, 0.5]
    assert scored(SAME)[["eer", "auc"]].tolist() == [0, 1]


def test_every_point_of_the_curves_is_exact():
    outcomes = run_of([("a", Scores(SCORE, SAME))]).outcomes(0)
    far, tar, _ = roc_curve(SAME, SCORE, drop_intermediate=False)
    curve, errors = roc(outcomes, None), PairTask.curves["det"].points(outcomes, None)
    assert curve.tar.tolist() == pytest.approx([tar[far <= x + 1e-12].max() for x in curve.far])
    assert errors.fnmr.tolist() == pytest.approx(
        [np.mean(SCORE[SAME] < t) for t in errors.threshold]
    )
    assert errors[["fmr", "fnmr"]].stack().between(0, 1, "neither").all()


@pytest.mark.parametrize(
    ("line", "header", "has_people"),
    [
        ("{sign} {score}", "", False),
        ("{word};{comma}", "Results;\nLabel;Similarity", False),
        ("{n},{truth},{score}", ",is_same,cosine", False),
        ("{score},{same}", "0,1", False),
        ("{a} {b} probe{n} {score}", "# claimed real probe score", True),
        ("s{a} model{a} s{b} probe{n} {score}", "", True),
        (
            "{n},{a},{a}x,{b},{score}",
            "probe_key,probe_subject_id,ref_id,ref_subject_id,score",
            True,
        ),
        ("p{a}\tp{b}\t{score}", "", True),
        ("p{a}/{n}.jpg,p{b}/0.jpg,{score},{same}", "", True),
        ("p{a}_{n}.jpg,p{b}_0.jpg,{same},{score}", "img1,img2,label,score", True),
        ("a{n}.jpg,b{n}.jpg,{same},{score}", "", False),
    ],
)
def test_files_in_other_forms_give_the_same_scores(tmp_path, line, header, has_people):
    found = read_scores(written(tmp_path, line, header))
    assert np.array_equal(found.values, SCORE)
    assert np.array_equal(found.same, SAME)
    assert (len(found.people[0]) if found.people else None) == (60 if has_people else None)


@pytest.mark.parametrize(
    ("line", "header", "problem"),
    [
        ("{score}", "", "--impostors"),
        ("{score},{n}.5,{same}", "ours,theirs,same", "could be in 'ours', 'theirs'"),
        ("{score},{same},{sign}", "score,same,impostor", "could each say"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, line, header, problem):
    with pytest.raises(InputError, match=problem):
        read_scores(written(tmp_path, line, header))


def test_a_cell_that_is_no_number_is_named_and_nan_is_counted(tmp_path):
    with pytest.raises(InputError, match="Line 101, 'score', holds 'oops'"):
        read_scores(written(tmp_path, score=[*SCORE[:99], "oops", *SCORE[100:]]))
    run = score_run({"a": written(tmp_path, score=["nan", "", *SCORE[2:]])})
    assert results_table(run).auc[0] == pytest.approx(roc_auc_score(SAME[2:], SCORE[2:]))
    assert "2 pairs with no score" in " ".join(map(str, cautions(run)))


def test_bobs_identities_are_no_flags_even_if_they_are_0_and_1(tmp_path):
    (tmp_path / "bob").write_text("1 1 a 0.5\n1 2 b 0.1\n0 0 c 0.6\n0 1 a 0.1\n")
    assert read_scores(tmp_path / "bob").same.tolist() == [True, False, True, False]


def test_a_genuine_and_an_impostor_file(tmp_path):
    np.savetxt(tmp_path / "own.txt", SCORE[SAME])
    np.save(tmp_path / "others.npy", SCORE[~SAME])
    run = score_run({"a": tmp_path / "own.txt"}, [tmp_path / "others.npy"])
    assert results_table(run).eer[0] == scored(SCORE).eer


@pytest.mark.parametrize(
    ("name", "sign", "answer"),
    [
        ("score", 1, None),
        ("distance", -1, None),
        ("score", -1, "distance=score"),
        ("similarity", -1, "distance=similarity"),
        ("distance", 1, "similarity=distance"),
    ],
)
def test_the_direction_is_stated_or_asked_for(tmp_path, name, sign, answer):
    files = {"a": written(tmp_path, header=f"{name},same", score=sign * SCORE)}
    if answer:
        with pytest.raises(InputError, match=f"means similar, pass --column {answer}"):
            score_run(files)
    row = results_table(score_run(files, column=answer)).iloc[0]
    assert row.metric == ("distance" if sign < 0 else "similarity")
    assert row.eer_threshold == sign * scored(SCORE).eer_threshold


def test_files_are_paired_just_when_they_hold_the_same_pairs(tmp_path):
    def compared(first, second):
        run = score_run({"a": first, "b": second})
        gap = difference(*cell_scores(run).values(), "auc")
        return gap.high - gap.low, "unpaired" in " ".join(map(str, cautions(run)))

    def reordered(file, by):
        pd.read_csv(file).sort_values(by).to_csv(tmp_path / f"by_{file.name}", index=False)
        return tmp_path / f"by_{file.name}"

    close = SCORE + np.random.default_rng(1).normal(size=len(SAME)) / 20
    plain = written(tmp_path), written(tmp_path, score=close, name="t.csv")
    form = "a{n}.jpg,b{n}.jpg,{same},{score}", "img1,img2,same,score"
    named = written(tmp_path, *form, name="u.csv"), written(tmp_path, *form, close, "v.csv")
    wide, unpaired = compared(*(reordered(file, ["same", "score"]) for file in plain))
    assert unpaired
    for files in (plain, (named[0], reordered(named[1], "score"))):
        narrow, unpaired = compared(*files)
        assert narrow < wide / 4
        assert not unpaired


def test_a_run_of_scores_is_stored_and_reported(tmp_path):
    run = score_run({"mine": written(tmp_path, "p{a},p{b},{score}", "person1,person2,score")})
    write_run(run, tmp_path)
    pd.testing.assert_frame_equal(results_table(read_run(tmp_path)), results_table(run))
    write_report([run], tmp_path / "report.html")
    assert "mine" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert results_table(run).loc[0, ["people", "resampled"]].tolist() == [60, "people"]


@pytest.mark.parametrize(
    ("files", "auc", "eer"),
    [
        (["rfw.csv"], 0.9803, 0.0659),
        (["rfw_other_model.csv"], 0.9839, 0.0602),
        (["pyeer_genuine.txt", "pyeer_impostor.txt"], 0.9650, 0.0809),
        (["bob_dev.txt"], 0.9474, 0.0621),
    ],
)
def test_real_score_files(real_data, files, auc, eer):
    first, *others = (real_data / "scores" / name for name in files)
    row = results_table(score_run({"a": first}, others)).iloc[0]
    assert (row.auc, row.eer) == pytest.approx((auc, eer), abs=1e-4)
