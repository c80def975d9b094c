import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import bench


@pytest.fixture
def photo(tmp_path):
    """A photo of the third person that is not among the few faces."""
    Image.fromarray(bench.load("orl").samples[28, ::2, ::2]).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def test_search_equals_brute_force(few_faces, photo):
    found = bench.search(photo, few_faces, metric="l1", top=5)
    pixels = np.asarray(Image.open(photo), dtype=float).reshape(1, -1)
    distances = cdist(pixels, few_faces[0].reshape(72, -1), "cityblock")[0]
    assert found.row.tolist() == np.argsort(distances)[:5].tolist()
    np.testing.assert_allclose(found.distance, np.sort(distances)[:5])
    assert found.person[0] == "s3"


@pytest.mark.parametrize(
    "metric", ["lda(dim=tune(5, 9))", "wccn | cosine | query_expansion", "ilmnn | trajectory"]
)
def test_a_fitted_pipeline_finds_the_person(few_faces, photo, metric):
    pipeline = bench.fit(few_faces, rep="l2norm", metric=metric)
    assert "tune" not in pipeline.metric
    assert pipeline.search(photo).person[0] == "s3"
    assert len(pipeline.transform(few_faces[0][:3])) == 3


def test_the_command_uses_a_runs_winner_and_draws(bench_command, few_faces_file, photo, tmp_path):
    bench.run(data=few_faces_file, rep=["histogram(bins=2)", "equalize"], out="run", jobs=1)
    status, out, _ = bench_command("search", photo, "--data", few_faces_file, "--run", "run")
    assert status == 0
    assert "equalize × l2" in out
    assert ["1", "s3"] in [line.split()[:2] for line in out.splitlines()]
    assert np.asarray(Image.open(tmp_path / "reports" / "search.png")).std() > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "lda(dim=[2, 3])"}, "one pipeline"),
        ({"metric": "svm"}, "no distances"),
        ({"rep": "pca", "metric": "chi2"}, "non-negative"),
        ({"rep": "raw", "run": "."}, "not both"),
        ({"run": "."}, "not a run folder"),
        ({"top": 0}, "--top"),
    ],
)
def test_a_search_that_cannot_work_says_why(few_faces, photo, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.search(photo, few_faces, **options)
