"""The file that an audit's page saves: photos to leave out, and people to merge."""

import numpy as np
import pytest

import bench
from bench.api.datasets import load_datasets
from bench.api.inputs import RunInputs
from bench.errors import InputError

X = np.random.default_rng(0).normal(size=(10, 6))
PEOPLE = ["a", "b", "b", "b", "c", "c", "007", "7", "=d", "=d"]
NAMES = [f"{person}/{row}.jpg" for row, person in enumerate(PEOPLE)]
HEAD = "decision,row,name,person,other_row,other_name,other\n"


@pytest.mark.parametrize(
    ("lines", "labels"),
    [
        ("", " ".join(PEOPLE)),
        ("keep,0,,a,,,\n,1,,b,,,\nkeep,,,a,,,b\n", " ".join(PEOPLE)),
        ("Leave out,1,,b,,,\nkeep,1,,b,,,\n", "a b b c c 007 7 =d =d"),
        ("merge,,,a,,,c\nmerge,,,'=d,,,b\nmerge,,,c,,,'=d\n", "b b b b b b 007 7 b b"),
        # A spreadsheet saved 007 as 7, and the row tells which was meant.
        ("merge,6,,7,4,,c\n", "a b b b c c c 7 =d =d"),
        # A later audit knew row 0 as c, before c was merged in turn.
        ("merge,,,a,,,c\nleave out,0,row 1,c,,,\nmerge,,,c,,,b\n", "b b b b b 007 7 =d =d"),
    ],
)
def test_only_what_was_decided_is_done(write_text, lines, labels):
    faces = bench.load((X, PEOPLE), leave_out=write_text(HEAD + lines))
    assert faces.labels.tolist() == labels.split()
    np.testing.assert_array_equal(faces.samples, X[faces.rows_in_file])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("drop,1,,b,,,\n", "Line 2, 'decision', is 'drop'"),
        ("merge,,,a,,,z\n", "merges 'z', who is not in the data"),
        ("merge,,,a,,,\n", "merges '', who"),
        ("leave out,,,a,,,\n", "has no face's row"),
        ("".join(f"merge,,,a,,,{one}\n" for one in ("b", "c", "007", "7", "=d")), "one person"),
    ],
)
def test_a_decision_that_cannot_be_followed_is_refused(write_text, lines, cause):
    with pytest.raises(InputError, match=cause):
        bench.load((X, PEOPLE), leave_out=write_text(HEAD + lines))


def test_decisions_under_another_heading_do_not_leave_every_photo_out(write_text):
    with pytest.raises(InputError, match="'action' holds decisions"):
        bench.load((X, PEOPLE), leave_out=write_text("row,action\n1,keep\n2,\n3,Leave out\n"))


@pytest.mark.parametrize("form", ["bare", "labelled", "named", "alone"])
def test_decisions_hold_for_the_faces_and_each_model(write_text, tmp_path, form):
    np.savez(tmp_path / "data.npz", x=X, labels=PEOPLE, files=NAMES)
    failing = np.where(np.arange(10)[:, None] == 9, 0, 2 * X)
    longer = [f"photos/{name}" for name in NAMES]
    np.savez(tmp_path / "model.npz", x=failing, labels=PEOPLE, files=longer)
    model = {"bare": failing, "labelled": (failing, PEOPLE)}.get(form, tmp_path / "model.npz")
    lines = "leave out,1,b/1.jpg,b,,,\nleave out,9,'=d/9.jpg,'=d,,,\nmerge,,,a,,,c\n"
    data = None if form == "alone" else tmp_path / "data.npz"
    reading = {"leave_out": write_text(HEAD + lines)}
    [faces] = load_datasets(RunInputs(data=data, embeddings={"model": model}, reading=reading))
    assert faces.labels.tolist() == ["c", "b", "b", "c", "c", "007", "7", "=d"]
    np.testing.assert_array_equal(faces.embeddings["model"], 2 * np.delete(X, [1, 9], axis=0))
    assert (faces.failures, faces.warnings) == ((), ())
