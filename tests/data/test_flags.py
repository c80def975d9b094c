"""Every reading flag does something or says that it cannot, and what reading guesses."""

import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import bench
from bench.data.options import ReadOptions
from bench.data.pair_lists import read_pairs
from bench.errors import DataCaution, InputError
from tests.data.score_reading import read_scores

X = np.random.default_rng(0).normal(size=(12, 20)).round(3)
WHO = np.repeat(list("abcd"), 3)
TABLE = pd.DataFrame(X).add_prefix("e")
# Each flag with a value, and the kinds of data that have a use for that.
FLAGS = {
    "image_size": ("56x46", "images"),
    "pixel_order": ("rows", ""),
    "vectors": (True, ""),
    "crop": ("4x4", "images"),
    "resize": ("4x4", "images"),
    "grey": (True, ""),
    "labels": ("who", "npz csv parquet"),
    "label_pattern": ("(.*)/", "images"),
    "exclude": ("1.*", "images"),
    "variable": ("x", "npz"),
    "faces_in": ("rows", "npz"),
    "ignore": ("e3", "csv parquet"),
    "header": (True, "csv"),
    "encoding": ("cp1252", "csv"),
    "features": ("e*", "csv parquet"),
    "group": ("who", "npz csv parquet"),
    "skip_incomplete": (True, "npz csv parquet"),
    "column": ("person=who", "npz csv parquet"),
    "aligned": (True, "images"),
    "match_case": (True, "npz csv parquet images"),
}
HARMLESS = ("pixel_order", "vectors", "grey", "faces_in", "header", "encoding", "skip_incomplete")
HARMLESS += ("aligned",)
TESTED_ELSEWHERE = ("distractors", "leave_out", "person")


@pytest.fixture
def sources(tmp_path, write_images, few):
    np.savez(tmp_path / "x.npz", x=X, who=WHO)
    TABLE.assign(who=WHO).to_csv(tmp_path / "x.csv", index=False)
    TABLE.assign(who=WHO).to_parquet(tmp_path / "x.parquet")
    files = {kind: tmp_path / f"x.{kind}" for kind in ("npz", "csv", "parquet")}
    return files | {"images": write_images(few[2])}


@pytest.mark.parametrize(
    "name", [f.name for f in fields(ReadOptions) if f.name not in TESTED_ELSEWHERE]
)
def test_a_flag_that_means_nothing_is_named(sources, read, refusal, name):
    value, kinds = FLAGS[name]
    for kind, path in sources.items():
        flag = "--" + name.replace("_", "-")
        if kind in kinds.split():
            faces = read(path, **{name: value})
            assert len(faces) >= 9
            assert "changed nothing" not in str(faces.warnings)
        elif name in HARMLESS:
            faces = read(path, **{name: value})
            assert faces.fingerprint == read(path).fingerprint
            assert faces.warnings[-1].startswith(f"{flag} changed nothing: ")
        else:
            assert ("labels file" if name == "labels" else flag) in refusal(path, **{name: value})


def test_flags_that_act_bring_no_warning(tmp_path, write_images, few, squares, read):
    colour = np.stack([squares, squares // 2, squares], axis=-1)
    np.savez(tmp_path / "colour.npz", colour, few[1])
    np.savez(tmp_path / "rows.npz", squares.reshape(12, -1), few[1])
    assert not read(tmp_path / "colour.npz", grey=True).warnings
    assert not read(write_images(few[2], colour), grey=True).warnings
    assert not read(tmp_path / "rows.npz", vectors=True).warnings
    assert not read(tmp_path / "rows.npz", pixel_order="rows").warnings


def test_a_run_goes_on_past_an_idle_flag(sources):
    run = {"metric": "l2", "protocol": "leave_one_out", "jobs": 1}
    with pytest.warns(DataCaution, match="--no-header changed nothing"):
        assert len(bench.run(embeddings=sources["npz"], header=False, **run)) == 1


def test_a_flag_need_mean_something_to_one_file_only(sources, write_text, read):
    labels = write_text("\n".join(np.char.add(WHO, "é")), "who.txt", "cp1252")
    assert read(sources["npz"], labels=labels, encoding="cp1252").people[0] == "aé"
    run = {"metric": "l2", "protocol": "leave_one_out", "jobs": 1, "ignore": "e3"}
    assert len(bench.run(embeddings={"p": sources["npz"], "q": sources["csv"]}, **run)) == 2
    with pytest.raises(InputError, match="--ignore 'e3' matches no"):
        bench.run(embeddings={"p": sources["npz"], "q": sources["npz"]}, **run)


def test_only_what_rests_on_the_values_is_a_guess(sources, write_text, read):
    assert not any(read(path).guesses for path in sources.values())
    path = write_text(TABLE.assign(employee=WHO).to_csv(index=False))
    assert read(path).guesses == ("Person: 'employee' (nothing else repeats).",)
    assert not read(path, labels="employee").guesses
    assert not read_scores(write_text("score,same\n0.5,1\n0.2,0\n")).guesses
    assert read_scores(write_text("0.5,1\n0.2,0\n")).guesses == (
        "Score: column 1 (numbers with no other role).",
        "Same: column 2 (the only yes or no).",
    )


@pytest.mark.parametrize("slip", ["NaN", "about 1", "\uff11"])
def test_a_slip_in_the_first_row_of_a_list_is_named(write_text, slip):
    with pytest.raises(InputError, match="Line 1, column 3"):
        read_pairs(write_text(f"a.jpg,b.jpg,{slip}\n" + "a.jpg,c.jpg,0\nb.jpg,c.jpg,1\n" * 5))
    with pytest.raises(InputError, match="Line 1, column 1"):
        read_scores(path := write_text(f"{slip}.5\n0.25\n0.5\n".replace("NaN", "x0")), path)


def test_a_no_break_space_makes_no_other_person(write_text):
    path = write_text("person1,person2,score\nA B,A\xa0B,0.9\nA B,C,0.1\nC,C,0.8\n")
    assert read_scores(path).same.tolist() == [True, False, True]


def test_vectors_pairs_and_scores_need_no_heavy_library(sources, write_text):
    scores = write_text("1 0.5\n0 0.1", "scores")
    program = f"""
import sys
from pathlib import Path
from bench.data import joining, load, pair_lists, score_files
load.load({str(sources["npz"])!r})
load.load({str(sources["csv"])!r})
pair_lists.read_pairs(Path({str(write_text("a b 1", "pairs.lst"))!r}))
[*score_files.read_systems({{"a": Path({str(scores)!r})}})]
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"sklearn", "scipy", "skimage", "h5py", "numba", "PIL"} & set(imported)


def test_names_typed_almost_alike_are_pointed_out_in_scores_too(write_text):
    path = write_text("person1,person2,score\nA B,A  B.,0.9\nA B,C,0.1\nC,C,0.8\n")
    assert "differ only in" in read_scores(path).warnings[0]
