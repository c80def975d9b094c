"""Embeddings as people export them: JSON, records in a cell, a file for each face, and dumps."""

import json

import numpy as np
import pandas as pd
import pytest

from bench.api.datasets import load_datasets
from bench.api.inputs import RunInputs
from bench.data.load import load
from tests.data.score_reading import read_scores
from tests.data.test_conventions import FILES, NAMES, PERSON, WHO, X, is_right, offered

ROWS = X.tolist()
AREA = {"x": 31, "y": 40, "w": 118, "h": 121, "left_eye": [60, 70], "right_eye": None}
ANSWERS = [[{"embedding": x, "facial_area": AREA, "face_confidence": 0.9}] for x in ROWS]
RECORDS = [{"person": str(who), "embedding": x} for who, x in zip(WHO, ROWS, strict=True)]
FRAME = pd.DataFrame(RECORDS)
EACH = {name: X[name == WHO].tolist() for name in NAMES}
POINTS = [{"x": n, "y": 2 * n} for n in range(5)]
DOCUMENTS = {
    "each person's vectors": EACH,
    "numbered people": dict(enumerate(EACH.values())),
    "each file's vector": dict(zip(FILES, ROWS, strict=True)),
    "each file's answer": dict(zip(FILES, ANSWERS, strict=True)),
    "people and files": {n: {f"{k}.jpg": x for k, x in enumerate(EACH[n])} for n in NAMES},
    "people and records": {n: [{"embedding": x, "age": 30} for x in EACH[n]] for n in NAMES},
    "people and fields": {n: {"embeddings": EACH[n], "count": 4} for n in NAMES},
    "records": RECORDS,
    "records with more": [r | {"landmarks": POINTS, "bbox": [1, 2, 3, 4]} for r in RECORDS],
    "nested records": [
        {"vector": x, "meta": {"person": w}} for w, x in zip(WHO, ROWS, strict=True)
    ],
    "wrapped": {"model": {"name": "net", "size": [112, 112]}, "count": 24, "faces": RECORDS},
    "a database's answer": {"result": {"points": RECORDS, "next": None}, "status": "ok"},
    "wrapped people": {"model": "net", "people": EACH},
    "parallel lists": {"encodings": ROWS, "names": WHO.tolist()},
    "numbered labels": {"X": ROWS, "y": PERSON.tolist(), "dim": 40},
    "rows": [[who, x] for who, x in zip(WHO, ROWS, strict=True)],
    "face-api.js": [
        {"label": n, "descriptors": [dict(enumerate(x)) for x in EACH[n]]} for n in NAMES
    ],
    **{
        f"pandas {orient}": json.loads(FRAME.to_json(orient=orient))
        for orient in ("columns", "index", "split", "table", "values")
    },
    "pandas, a column each": json.loads(pd.DataFrame(X).add_prefix("e").assign(who=WHO).to_json()),
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json(write_text, read, shape):
    assert is_right(read(write_text(json.dumps(DOCUMENTS[shape], indent=1), "faces.json")))


@pytest.mark.parametrize("name", ["faces.jsonl", "faces.json", "faces.txt"])
def test_json_lines(write_text, read, refusal, name):
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))
    assert is_right(read(write_text(text, name)))
    assert "Line 47 is not JSON" in refusal(write_text(text[:-9], name))


def test_json_of_labels_and_of_scores(tmp_path, write_text, read):
    np.savez(tmp_path / "x.npz", x=X, files=FILES)
    labels = [{"file": f, "person": w} for f, w in zip(FILES, WHO, strict=True)][::-1]
    assert is_right(read(tmp_path / "x.npz", labels=write_text(json.dumps(labels), "who.json")))
    table = {"score": [0.9, 0.1, None, 0.7], "same": [True, False, False, True]}
    for text in json.dumps(table), pd.DataFrame(table).to_json(orient="records"):
        found = read_scores(write_text(text, "scores.json"))
        np.testing.assert_array_equal(found.values, [0.9, 0.1, np.nan, 0.7])
        assert found.same.tolist() == table["same"]


def test_two_models_in_a_record_are_not_two_faces(write_text, read, refusal):
    both = [r | {"embedding": {"a": r["embedding"], "b": r["embedding"][::-1]}} for r in RECORDS]
    path = write_text(json.dumps(both), "faces.json")
    assert "--features a, or with --features b" in refusal(path)
    assert is_right(read(path, features="a"))


def with_numpy(answer):
    return str([face | {"embedding": np.array(face["embedding"])} for face in answer])


@pytest.mark.parametrize("spell", [str, json.dumps, with_numpy, list])
def test_a_librarys_answer_in_a_cell(tmp_path, read, refusal, spell):
    def saved(answers):
        table = pd.DataFrame({"person": WHO, "embedding": [*map(spell, answers)]})
        (table.to_parquet if spell is list else table.to_csv)(tmp_path / "faces", index=False)
        return tmp_path / "faces"

    assert is_right(read(saved(ANSWERS)))
    for odd, cause in ([], "is empty"), (ANSWERS[1] + ANSWERS[9], "several faces"):
        path = saved([ANSWERS[0], odd, *ANSWERS[2:]])
        assert "Row 2" in refusal(path)
        assert cause in refusal(path)
        faces = read(path, skip_incomplete=True)
        assert np.array_equal(faces.samples, np.delete(X, 1, axis=0))
        assert len(faces.failures) == 1
    assert len(load(path, labelling="some")) == 25


def test_a_record_is_never_run(tmp_path, write_text, refusal):
    cells = [*map(str, ANSWERS[1:]), f"[{{'embedding': __import__('os').mkdir(x='{tmp_path}/a')}}]"]
    path = write_text(pd.DataFrame({"person": WHO, "embedding": cells}).to_csv(index=False))
    assert "Line 25" in refusal(path)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("name", ["{who}/{n}.npy", "{who}_{n:04}.npy", "all/{who}/{n}.jpg.npy"])
def test_a_npy_file_for_each_face(tmp_path, read, refusal, name):
    paths = [tmp_path / name.format(who=who, n=row % 4) for row, who in enumerate(WHO)]
    for path, x in zip(paths, X, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, x[None])
    (tmp_path / "._1.npy").write_text("not an array")
    assert is_right(read(tmp_path))
    for odd in X[:2], X[:0], None:
        np.save(paths[1], odd)
        assert "--skip-incomplete" in refusal(tmp_path)
        faces = read(tmp_path, skip_incomplete=True)
        assert np.array_equal(faces.samples, np.delete(X, 1, axis=0))
        assert [failure.person for failure in faces.failures] == ["ann"]


def test_a_npy_file_for_each_video(tmp_path, read, refusal):
    for row in range(0, 24, 2):
        (tmp_path / WHO[row]).mkdir(exist_ok=True)
        np.save(tmp_path / WHO[row] / str(row % 4), X[row : row + 2])
    assert is_right(read(tmp_path, label_pattern=offered(refusal(tmp_path), "--label-pattern")[0]))


def test_embeddings_beside_their_photos(write_images, few):
    folder = write_images(few[2])
    for name, x in zip(few[2], X, strict=False):
        np.save((folder / name).with_suffix(".npy"), x)
    [faces] = load_datasets(RunInputs(data=folder, embeddings={"net": folder}))
    assert faces.has_images
    assert np.array_equal(faces.embeddings["net"], X[:12])


def test_a_npy_file_for_each_person(tmp_path, read):
    for name, vectors in EACH.items():
        np.save(tmp_path / name, vectors)
    assert is_right(read(tmp_path))


@pytest.mark.parametrize("null", ["\\N", "NULL"])
@pytest.mark.parametrize("first", ["id\tperson\tembedding", "COPY faces (id, who, v) FROM stdin;"])
def test_a_databases_null_is_nobody(write_text, read, refusal, null, first):
    rows = [*zip(WHO, ROWS, strict=True), *[(null, ROWS[0])] * 3, ("ann", null)]
    lines = [
        f"{n + 1}\t{who}\t{x}".translate({91: "{", 93: "}"}) for n, (who, x) in enumerate(rows)
    ]
    path = write_text("\n".join([first, *lines, "\\."]), "faces.tsv")
    assert "Line 26" in refusal(path)
    assert is_right(read(path, skip_incomplete=True))
