from pathlib import Path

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


SCALES = {
    "0-1": lambda images: images / 255,
    "16 bits": lambda images: images.astype(np.uint16) * 257,
    "standardised": lambda images: (images - 120.0) / 50,
}


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_a_query_is_scaled_as_its_gallery_was(few_faces, scale, tmp_path):
    images, labels = scale(few_faces[0]), few_faces[1]
    pipeline = bench.fit((images, labels), metric="l2")
    pipeline.save(tmp_path / "p.npz")
    saved = bench.load_pipeline(tmp_path / "p.npz")
    found = pipeline.search(images[13], top=2)
    assert (found.row[0], found.distance[0]) == (13, pytest.approx(0, abs=found.distance[1] / 1e3))
    assert saved.distances(images[13:14], images[found.row])[0, 1] == pytest.approx(
        found.distance[1], rel=1e-4
    )


def test_a_saved_pipeline_frames_a_query_as_the_data_was_framed(
    few_faces_file, few_faces, tmp_path
):
    bench.fit(few_faces_file, crop="20x16", resize="10x8").save(tmp_path / "p.npz")
    Image.fromarray(few_faces[0][13]).save(tmp_path / "13.png")
    found = bench.search(tmp_path / "13.png", few_faces_file, pipeline=tmp_path / "p.npz")
    assert (found.row[0], found.distance[0]) == (13, 0)


def test_an_empty_embedding_matches_nobody():
    vectors = np.random.default_rng(0).normal(size=(8, 32))
    pipeline = bench.fit((vectors, np.arange(8) // 2), metric="l2", threshold=9.0)
    assert np.isinf(pipeline.distances(np.zeros((1, 32)), np.zeros((1, 32)))).all()
    with pytest.raises(bench.InputError, match="all zeros"):
        pipeline.search(np.zeros(32))


def test_a_damaged_pipeline_is_refused_or_whole(tmp_path):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(24, 4))
    bench.fit((vectors, np.arange(24) // 4), metric="wccn").save(tmp_path / "p.npz")
    content = (tmp_path / "p.npz").read_bytes()
    expected = bench.load_pipeline(tmp_path / "p.npz").distances(vectors, vectors)
    refused = 0
    # The archive's directory, at its end, has no checksum of its own.
    for place in [*range(0, len(content), 61), *range(len(content) - 1200, len(content), 3)]:
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        (tmp_path / "d.npz").write_bytes(flipped)
        try:
            found = bench.load_pipeline(tmp_path / "d.npz").distances(vectors, vectors)
        except bench.InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(found, expected)
    assert refused > 100


@pytest.mark.parametrize("name", ["holiday.png", "thesis.pdf", "photo.png"])
def test_the_picture_replaces_only_an_earlier_one(bench_command, few_faces_file, photo, name):
    Image.new("RGB", (4, 4)).save("holiday.png")
    Image.new("RGB", (4, 4)).save("thesis.pdf")
    before, words = Path(name).read_bytes(), ["search", photo, "--data", few_faces_file, "--out"]
    assert bench_command(*words, name)[0] == 2
    assert Path(name).read_bytes() == before
    assert [bench_command(*words, f"found-{name}")[0] for _ in range(2)] == [0, 0]


def test_a_file_at_the_pictures_default_place_is_kept(bench_command, few_faces_file, photo):
    Path("reports").mkdir()
    Path("reports/search.png").write_text("mine")
    assert bench_command("search", photo, "--data", few_faces_file)[0] == 0
    assert [file.read_text() for file in Path("reports/earlier").rglob("*.png")] == ["mine"]


def test_a_run_hands_on_its_own_faces_from_any_folder(bench_command, few_faces, photo, monkeypatch):
    np.savez("ours.npz", pictures=few_faces[0], who=np.char.add("our ", few_faces[1]))
    reading = ["--variable", "pictures", "--labels", "who", "--crop", "24x20"]
    bench_command("run", "--data", "ours.npz", *reading, "--rep", "equalize", "--out", "run")
    Image.fromarray(few_faces[0][13]).save(photo)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    status, out, errors = bench_command("search", photo, "--run", "../run")
    assert (status, "24x20" in errors) == (0, True)
    assert ["1", "our", "s3", "row", "14", "0"] in [line.split() for line in out.splitlines()]
    assert out.splitlines()[-1].startswith("Nearest: our s3.")


def test_a_run_on_arrays_asks_for_the_faces(few_faces, photo, tmp_path):
    bench.run(data=few_faces, rep="raw", out=tmp_path / "run", jobs=1)
    with pytest.raises(bench.InputError, match="does not say where its data"):
        bench.search(photo, run=tmp_path / "run")


def test_fused_models_are_used_as_they_were_scored(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(80) // 4
    models = {
        name: rng.normal(size=(20, size)).repeat(4, axis=0) + rng.normal(size=(80, size))
        for name, size in (("a", 9), ("b", 7))
    }
    given = {"embeddings": models, "labels": labels}
    fused = "fuse(a, b, scale='length')"
    bench.run(**given, rep=fused, metric="l2", out=tmp_path / "run", jobs=1)
    pipeline = bench.fit(**given, run=tmp_path / "run")
    joined = np.hstack([v / np.linalg.norm(v, axis=1, keepdims=True) for v in models.values()])
    found = pipeline.search(np.hstack([models["a"][5], models["b"][5]]), top=80)
    np.testing.assert_allclose(found.distance, np.sort(cdist(joined[5:6], joined)[0]), atol=1e-3)

    pipeline.save(tmp_path / "p.npz")
    swapped = dict(reversed(models.items()))
    again = bench.fit(embeddings=swapped, labels=labels, pipeline=tmp_path / "p.npz")
    assert again.search(pipeline.faces.samples[5], top=80).row.equals(found.row)
    with pytest.raises(bench.InputError, match="embeddings of a and b"):
        bench.fit(embeddings={"a": models["a"], "c": models["b"]}, labels=labels, pipeline=again)
