"""Every kind of input, through every command that can take it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.spatial.distance import cdist

PEOPLE, PHOTOS = 40, 3
SCREEN_LINES = 24

# The words that name it, and the query that suits it.
FACES = {
    "named dataset": ("--data orl --resize 14x12", "query.png"),
    "folder": ("--data photos", "query.png"),
    "archive": ("--data photos.zip", "query.png"),
    "flat folder": (r"--data flat --label-pattern ^(s\d+)", "query.png"),
    "list of photos": ("--data photos.csv", "query.png"),
    "npz of images": ("--data images.npz", "query.png"),
    "mat of pixels": ("--data pixels.mat --image-size 28x23 --pixel-order rows", "query.png"),
    "npy and labels": ("--data vectors.npy --labels labels.txt", "query.npy"),
    "table": ("--data vectors.csv", "query.npy"),
    "parquet": ("--data vectors.parquet", "query.npy"),
    "embeddings": ("--embeddings net=vectors.npz", "query.npy"),
    "photos with embeddings": ("--data photos --embeddings net=vectors.npz --rep net", "query.npy"),
}
PAIRS = {
    "pairs": "--embeddings vectors.npz --pairs pairs.csv",
    "pairs of photos": "--data photos --pairs pairs.csv --rep equalize",
    "pairs without labels": "--embeddings unlabelled.npz --pairs pairs.csv",
    "scores": "--scores scores.csv",
    "scores of two systems": "--scores scores.csv --scores other=scores.csv",
    "genuine and impostor scores": "--scores genuine.txt --impostors impostors.txt",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    import bench

    folder, orl = tmp_path_factory.mktemp("inputs"), bench.load("orl")
    rows = [person * 10 + photo for person in range(PEOPLE) for photo in range(PHOTOS)]
    images, labels = orl.samples[rows][:, ::2, ::2], orl.labels[rows]
    names = np.array([f"{label}/{row}.png" for label, row in zip(labels, rows, strict=True)])
    for image, name in zip(images, names, strict=True):
        for path in (folder / "photos" / name, folder / "flat" / name.replace("/", "-")):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
    shutil.make_archive(folder / "photos", "zip", folder / "photos")
    listed = pd.DataFrame({"path": np.char.add("photos/", names), "person": labels})
    listed.to_csv(folder / "photos.csv", index=False)
    np.savez(folder / "images.npz", images=images, labels=labels)
    savemat(folder / "pixels.mat", {"X": images.reshape(len(rows), -1), "labels": labels})
    Image.fromarray(images[7]).save(folder / "query.png")

    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(PEOPLE, 20)).repeat(PHOTOS, 0) + 0.5 * rng.normal(size=(120, 20))
    np.save(folder / "vectors.npy", vectors)
    np.save(folder / "query.npy", vectors[7])
    np.savetxt(folder / "labels.txt", labels, "%s")
    np.savez(folder / "vectors.npz", embeddings=vectors, labels=labels, names=names)
    np.savez(folder / "unlabelled.npz", embeddings=vectors, names=[f"{n}.png" for n in rows])
    table = pd.DataFrame(vectors).add_prefix("e").assign(person=labels)
    table.to_csv(folder / "vectors.csv", index=False)
    table.to_parquet(folder / "vectors.parquet")

    first, second = np.triu_indices(len(rows), 1)
    same = labels[first] == labels[second]
    kept = rng.permutation(np.flatnonzero(same | (rng.random(len(same)) < 0.02)))
    first, second, same = first[kept], second[kept], same[kept]
    files = np.array([f"{row}.png" for row in rows])
    pairs = pd.DataFrame({"a": files[first], "b": files[second], "same": same.astype(int)})
    pairs.to_csv(folder / "pairs.csv", index=False, header=False)
    scores = 1 - cdist(vectors, vectors, "cosine")[first, second]
    pd.DataFrame({"score": scores, "same": pairs.same}).to_csv(folder / "scores.csv", index=False)
    np.savetxt(folder / "genuine.txt", scores[same])
    np.savetxt(folder / "impostors.txt", scores[~same])
    return folder


@pytest.fixture
def command(files, bench_command, monkeypatch, tmp_path):
    """Runs a command beside the files, and gives its output, which must fit a screen."""
    monkeypatch.chdir(files)

    def call(name, words, out=None):
        rest = ["--out", tmp_path / out] if out else []
        status, text, errors = bench_command(name, *words.split(), "--jobs", 1, *rest)
        assert status == 0, errors
        assert len((text + errors).splitlines()) <= SCREEN_LINES, text + errors
        return text

    return call


@pytest.mark.parametrize("carried", [False, True], ids=["named", "from a run"])
@pytest.mark.parametrize("kind", FACES)
def test_faces(kind, carried, command, tmp_path):
    words, query = FACES[kind]
    run = tmp_path / "run"
    last = command("run", f"{words} --metric cosine --metric l1", "run").splitlines()[-1]
    assert last.startswith("Use ")
    if carried:
        words = f"--run {run}"
        assert "does better than chance" in command("run", words, "again").splitlines()[-1]
    command("calibrate", f"{words} --fmr 0.3 --gallery-size 40 --fpir 0.5", "calibration")
    command("audit", words, "audit")
    assert (tmp_path / "audit" / "suspects.csv").exists()
    no_network = " --rep raw" * (query.endswith(".png") and not carried)
    assert command("cluster", words + no_network, "library").splitlines()[-1].startswith("Of ")
    picture = "found.png" if query.endswith(".png") else None
    assert "Nearest: s3." in command("search", f"{query} {words}", picture).splitlines()[-1]
    saved = f"{query} {FACES[kind][0].removesuffix(' --rep net')} --pipeline {tmp_path}/calibration"
    assert "s3" in command("search", saved, picture).splitlines()[-1]


@pytest.mark.parametrize("kind", [kind for kind in FACES if "embeddings" not in kind])
def test_inspect(kind, files, bench_command, monkeypatch, tmp_path):
    monkeypatch.chdir(files)
    status, text, _ = bench_command("inspect", *FACES[kind][0].split(), "--out", tmp_path)
    assert (status, "of 40 people" in text) == (0, True)


@pytest.mark.parametrize("kind", PAIRS)
def test_pairs_and_scores(kind, command, bench_command, tmp_path):
    run = tmp_path / "run"
    command("run", PAIRS[kind], "run")
    assert pd.read_csv(run / "results.csv").eer.max() < 0.2
    sources = [f"--run {run}", *[PAIRS[kind]] * ("two systems" not in kind)]
    for number, words in enumerate(sources):
        command("calibrate", f"{words} --fmr 0.3", f"calibration{number}")
        assert Path(tmp_path, f"calibration{number}", "thresholds.csv").exists()
    for words in (["report", run], ["export", run, "leaderboard"], ["compare", run, run]):
        assert bench_command(*words)[0] == 0
