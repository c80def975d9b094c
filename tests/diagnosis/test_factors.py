import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bench
from bench.data.load import from_arrays
from bench.detection.detections import Detection
from bench.detection.measures import measure, of_crops, of_landmarks
from bench.diagnosis.columns import kept_columns
from bench.diagnosis.diagnosis import diagnoses
from bench.diagnosis.discard import BEST
from bench.diagnosis.factors import factor_table
from bench.diagnosis.wording import what_to_enrol
from bench.errors import InputError
from bench.protocols.groups import Levels
from bench.results.groups import group_rates

RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(160), 8)
N, BLUR = len(PERSON), RNG.random(len(PERSON))
# Blur adds noise and shortens the vector.
X = RNG.normal(size=(160, 16))[PERSON] + (0.2 + 1.5 * BLUR[:, None] ** 4) * RNG.normal(size=(N, 16))
X *= ((2 - BLUR) / np.linalg.norm(X, axis=1))[:, None]
COLUMNS = {"blur": BLUR, "noise": RNG.random(N), "sex": np.array(["f", "m"])[PERSON % 2]}
IDS = {"number": np.arange(N) * 1.0, "code": PERSON + 1000.0, "file": np.arange(N).astype(str)}
FIRST, SECOND = np.nonzero(np.triu(PERSON[:, None] == PERSON, 1))


def examined(faces, **options):
    [run] = bench.run(data=faces, **{"metric": "cosine", "jobs": 1} | options).result.runs
    return run, *diagnoses(run).values()


@pytest.fixture(scope="module")
def found():
    faces = replace(from_arrays(X, PERSON), attributes=COLUMNS | IDS)
    return examined(faces, task="verification")[1]


@pytest.fixture(scope="module")
def missed(found):
    return cdist(X, X, "cosine")[FIRST, SECOND] > found.cases.threshold[0] + 1e-9


def test_the_cause_matters_and_ids_are_no_factors(found, missed):
    matters = found.factors.groupby("factor", sort=False).matters.all().to_dict()
    assert matters == {"blur": True, "embedding_length": True, "noise": False, "sex": False}
    assert found.factors.matters.is_monotonic_decreasing
    blur = found.factors[found.factors.factor == "blur"]
    assert set(blur.goes_with) == {"embedding_length"}
    worst = np.maximum(BLUR[FIRST], BLUR[SECOND]) >= float(blur.level.iloc[-1].split()[0])
    assert blur[["attempts", "errors"]].iloc[-1].tolist() == [worst.sum(), missed[worst].sum()]


def test_a_pair_counts_at_the_lower_or_the_higher_of_its_numbers(found):
    for name, own in found.factors.query("factor != 'sex'").groupby("factor"):
        code = Levels.of(name, found.columns[name]).code[np.array([FIRST, SECOND])]
        assert own.attempts.tolist() in [np.bincount(c).tolist() for c in np.sort(code, axis=0)]


def test_one_bad_photo_is_no_finding(found):
    worst = np.bincount(found.cases.photos[:, found.cases.wrong & found.cases.genuine].ravel())
    table = factor_table(found.cases, {"x": 1.0 * (np.arange(N) == worst.argmax())}, {})
    assert table.fnmr.iloc[-1] == 1
    assert not table.matters.any()


def test_a_column_that_repeats_another_is_left_out():
    columns = {"sex": COLUMNS["sex"], "title": np.array(["Ms", "Mr"])[PERSON % 2], "blur": BLUR}
    assert kept_columns(columns, {}, PERSON)["columns"].tolist() == ["sex", "blur"]


def test_a_template_is_described_by_all_its_photos():
    faces = from_arrays(X, PERSON, template=(np.arange(N) // 2).astype(str))
    light = np.array(["day", "day", "day", "night"])[np.arange(N) % 4]
    found = examined(replace(faces, attributes={"blur": BLUR, "light": light}))[1]
    np.testing.assert_allclose(found.columns["blur"][::2], BLUR.reshape(-1, 2).mean(axis=1))
    assert found.columns["light"][:4:2].tolist() == ["day", "(mixed)"]
    assert found.errors.template.astype(int).tolist() == (found.errors.face // 2).tolist() != []


def test_discard_agrees_with_brute_force_and_nothing_beats_the_best(found, missed):
    table, advice = found.discarding
    for row in table[table.signal == "blur"].itertuples():
        kept = row.cutoff >= BLUR
        assert 1 - kept.mean() == pytest.approx(row.discarded)
        assert row.fnmr == pytest.approx(missed[kept[FIRST] & kept[SECOND]].mean())
    curves = table.pivot_table("fnmr", "discarded", "signal")
    assert (curves[BEST] < curves.drop(columns=BEST).min(axis=1))[0.05:0.2].all()
    assert advice.cutoff.signal in ("blur", "embedding_length")
    assert advice.people == (80, 80)
    poor = advice.cutoff.too_poor(found.columns)
    assert found.dropped.dropped.tolist() == [poor[n == PERSON % 2].mean() for n in (0, 1)]


def test_a_cut_off_that_does_not_help_is_not_advised():
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    _, found = examined(replace(from_arrays(unit, PERSON), attributes={"noise": COLUMNS["noise"]}))
    table, advice = found.discarding
    assert (set(table.signal), advice, table.recommended.any()) == ({"noise", BEST}, None, False)


def test_a_rival_is_named_only_where_it_does_better():
    rng, centres = np.random.default_rng(1), RNG.normal(size=(160, 16))[PERSON]
    masked = np.arange(N) % 8 == 0
    plain = centres + np.where(masked, 2, 0.3)[:, None] * rng.normal(size=X.shape)
    robust = centres + 0.6 * rng.normal(size=X.shape)
    faces = replace(from_arrays(X, PERSON), attributes={"masked": masked * 1.0})
    own, rival = (examined(replace(faces, samples=one))[1].cases for one in (plain, robust))
    table = factor_table(own, faces.attributes, {"robust": rival, "same": own})
    assert table.rival.tolist() == ["", "robust"]
    assert table.rival_rate[1] == pytest.approx(rival.wrong[masked].mean())


def test_enrolment_agrees_with_brute_force():
    """One search a person, and five photos in the gallery, so that nothing is left to chance."""
    rows = np.flatnonzero(np.arange(N) % 8 < 6)
    asks = rows % 8 == 0
    faces = from_arrays(X[rows], PERSON[rows], split=np.where(asks, "query", "gallery"))
    found = examined(faces)[1]
    table = found.enrolment.set_index(["photos", "method"])
    queries, gallery = X[rows[asks]], X[rows[~asks]].reshape(160, 5, -1)
    nearest = cdist(queries, gallery.reshape(800, -1), "cosine").reshape(160, 160, 5).min(axis=2)
    for method, values in ("nearest", nearest), ("mean", cdist(queries, gallery.mean(1), "cosine")):
        others = (values + 9 * np.eye(160)).min(axis=1)
        named = (values.diagonal() < np.sort(others)[16]) & (values.diagonal() < others)
        assert table.loc[(5, method), ["fpir", "errors"]].tolist() == [0.1, np.sum(~named)]
    assert table.fnir[1, "mean"] == table.fnir[1, "nearest"] > table.fnir[5, "mean"]
    advised = re.match(r"Enrol (\d) photos and compare with (their mean)?", what_to_enrol(found))
    rate = table.fnir[int(advised[1]), "mean" if advised[2] else "nearest"]
    enough = table.fnir.min() + (table.fnir[1, "mean"] - table.fnir.min()) / 10
    assert rate <= enough < table.fnir[table.index.get_level_values(0) < int(advised[1])].min()


def test_a_calibration_keeps_its_cut_off_and_promises_only_for_the_rest(tmp_path):
    options = {"data": (X, PERSON), "metric": "cosine", "fmr": 0.01, "jobs": 1}
    cut = bench.calibrate(**options, discard=0.2, out=tmp_path)
    cutoff = bench.load_pipeline(tmp_path).cutoff
    assert (cutoff.signal, cutoff.side, cut.people) == ("embedding_length", "low", 120)
    kept = np.linalg.norm(X, axis=1) >= cutoff.value
    assert kept.mean() == pytest.approx(0.8, abs=0.05)
    assert cut.faces == pytest.approx(0.75 * kept.sum(), rel=0.03)
    assert cut.fnmr < bench.calibrate(**options).fnmr / 2
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    with pytest.raises(InputError, match="before being normalised"):
        bench.calibrate(**options | {"data": (unit, PERSON)}, discard=0.2)


@pytest.mark.parametrize(
    "values",
    [BLUR, 1.7e9 + BLUR, np.where(BLUR < 0.9, 0, BLUR), np.exp(40 * BLUR), np.round(30 * BLUR)],
)
def test_a_bins_name_says_what_is_in_it(values):
    levels = Levels.of("x", np.append(values, np.nan))
    edges = [float(name.split()[0]) for name in levels.names[1:]]
    assert levels.code.tolist() == [*np.digitize(values, edges), -1]
    assert 1 < len(levels.names) == len(set(levels.code[:-1])) <= 5


def test_measures_have_their_meaning():
    points = np.array([[30, 40], [70, 40], [60, 60], [35, 80], [65, 80]], float)
    turned = (points @ [1, 1j]) * np.exp(1j * np.radians(20)) * 3
    found = of_landmarks(np.array([points, np.column_stack([turned.real, turned.imag])]))
    np.testing.assert_allclose([found["turn"], found["tilt"]], [[0.25, 0.25], [0, 20]], atol=1e-9)
    photo = RNG.integers(0, 200, (100, 100, 3), np.uint8)
    names = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
    one = measure(photo, Detection((10, 20, 50, 110), 0.9, dict(zip(names, points, strict=True))))
    assert [one[name] for name in ("face_size", "detector_score", "turn")] == [60, 0.9, 0.25]
    blurred = (photo / 2 + np.roll(photo, 1, 0) / 4 + np.roll(photo, 1, 1) / 4).astype(float)
    crops = of_crops(np.array([photo, photo / 2, blurred]))
    assert crops["brightness"][0] == pytest.approx(2 * crops["brightness"][1])
    assert crops["sharpness"][0] == pytest.approx(crops["sharpness"][1])
    assert crops["sharpness"][2] < 0.8 * crops["sharpness"][0]


def false_findings(found, draws=100):
    """For each kind of random column, in how many draws it is said to matter."""
    rng, person = np.random.default_rng(0), found.run.faces["person"]
    kinds = {
        "numbers": rng.normal,
        "rare": lambda size: 1.0 * (rng.random(size) < 0.1),
        "text": lambda size: rng.integers(8, size=size).astype(str),
    }
    return pd.Series({
        (kind, of): sum(
            factor_table(found.cases, {"x": draw(size=len(person))[at]}, {}).get("matters", [0])[0]
            for _ in range(draws)
        )
        for kind, draw in kinds.items()
        for of, at in {"photos": slice(None), "people": person}.items()
    })  # fmt: skip


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bench.Caution")
def test_cfp(real_data):
    folder = real_data / "cfp"
    faces = bench.load(folder / "mobilefacenet.npz", labels=folder / "photos.csv", group="pose")
    run, found = examined(faces, task="verification")
    for table in group_rates(run), found.factors[found.factors.factor == "pose"]:
        assert table.fnmr.round(3).tolist() == [0.058, 0.798, 0.723]
    assert found.factors[found.factors.factor == "turn"].matters.all()
    advice = found.discarding[1]
    assert advice.share == 0.2
    assert advice.after[0] < advice.before[0] / 2
    assert false_findings(found).max() <= 7
