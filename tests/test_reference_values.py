"""Scores against an independent float64 brute force, on ORL and on the paper's faces."""

import pytest

import bench

MEASURES = ["rank1", "rank10", "map", "map11"]
EXACT, CLOSE = [0.005, 0.005, 0.001, 0.001], [0.02] * 4


@pytest.fixture(scope="module")
def paper_faces(real_data):
    return bench.load(real_data / "face.mat")


def scores(data, rep, metric, **options):
    row = bench.run(data=data, rep=rep, metric=metric, **options).iloc[0]
    assert row.status == "ok", row.reason
    return row


def test_orl():
    row = scores("orl", "raw", "l1")
    assert (row.rank1, row["map"]) == pytest.approx((0.9875, 0.7920), abs=1e-4)


@pytest.mark.parametrize(
    ("rep", "metric", "expected", "tolerances"),
    [
        ("raw", "l1", [0.685, 0.935, 0.2961, 0.3297], EXACT),
        ("raw", "l2", [0.635, 0.945, 0.2787, 0.3129], EXACT),
        ("raw", "linf", [0.150, 0.610, 0.1100, 0.1314], EXACT),
        ("raw", "correlation", [0.700, 0.965, 0.2982, 0.3320], EXACT),
        ("l2norm", "l1", [0.755, 0.955, 0.3122, 0.3470], EXACT),
        ("equalize", "l1", [0.805, 0.970, 0.3549, 0.3861], EXACT),
        ("equalize", "chi2", [0.740, 0.975, 0.3516, 0.3803], EXACT),
        ("raw", "mahalanobis(dim=80)", [0.735, 0.945, 0.3051, 0.3371], EXACT),
        ("raw", "mahalanobis(dim=116)", [0.725, 0.950, 0.3127, 0.3427], EXACT),
        ("l2norm", "mahalanobis(dim=99)", [0.700, 0.940, 0.3062, 0.3374], EXACT),
        ("l2norm", "lda(pca=80, dim=25)", [0.795, 0.985, 0.4885, 0.5064], EXACT),
        ("raw", "lfda(dim=72, k=9)", [0.810, 0.990, 0.4280, 0.4509], CLOSE),
        (
            "lbp(points=8, radius=1, method='nri_uniform', grid=(4, 4))",
            "chi2",
            [0.915, 0.995, 0.3317, 0.3699],
            CLOSE,
        ),
    ],
)
def test_paper_faces(paper_faces, rep, metric, expected, tolerances):
    row = scores(paper_faces, rep, metric)
    for measure, value, tolerance in zip(MEASURES, expected, tolerances, strict=True):
        assert row[measure] == pytest.approx(value, abs=tolerance + 1e-9), measure


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["lmnn(dim=112, k=9)", "ilmnn(dim=112, k=9, tol=0.001)"])
def test_large_margin_metrics_carry_over_to_unseen_people(paper_faces, metric):
    row = scores(paper_faces, "l2norm", metric)
    assert round(row.rank1, 6) >= 0.77
    assert row.map11 >= 0.46


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["ilmnn(dim=112, k=9)", "lmnn(weight='auto')"])
def test_their_gain_is_beyond_chance(paper_faces, metric, tmp_path):
    """A query or two depend on where the solver stops; that it beats l2 for sure must not."""
    scores(paper_faces, "l2norm", "l2", out=tmp_path / "l2")
    assert scores(paper_faces, "l2norm", metric, out=tmp_path / "learned").map11 >= 0.46
    for measure in ("rank1", "map"):
        assert bench.compare(tmp_path / "l2", tmp_path / "learned", measure=measure).low.item() > 0


@pytest.mark.slow
def test_trajectories_forgive_misalignment(paper_faces):
    plain, invariant = (
        scores(paper_faces, "l2norm", metric, protocol="disjoint(misalign=(5, 3))").rank1
        for metric in ("lmnn", "ilmnn | trajectory")
    )
    assert invariant - plain >= 0.15


def test_embeddings_of_a_pretrained_network(real_data):
    row = scores(real_data / "face_dlib_embeddings.csv", "raw", "l2", protocol="disjoint")
    assert (row.rank1, row["map"]) == pytest.approx((1.0, 0.9802), abs=1e-4)
