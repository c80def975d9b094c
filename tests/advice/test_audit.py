import threading

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import median_abs_deviation

import bench
from bench.advice import audit
from bench.errors import MethodCaution
from bench.ranking import people


@pytest.fixture
def flawed(embeddings):
    """Row 0 has the wrong name, p7 is also called twin, and row 2 is a near-copy of row 1."""
    vectors, names = embeddings([6] * 40 + [1] * 10, size=64)
    order = np.argsort(np.char.lstrip(names, "p").astype(int), kind="stable")[::-1]
    vectors, names = np.roll(vectors[order], 1, axis=0), np.roll(names[order], 1)
    names[0] = "p20"
    names[np.flatnonzero(names == "p7")[:3]] = "twin"
    vectors[2] = vectors[1] + 0.01
    return vectors, names


def test_clean_labels_give_empty_lists(embeddings):
    found = bench.audit(embeddings([5] * 30, size=64))
    assert (len(found.suspects), len(found.aliases), len(found.duplicates)) == (0, 0, 0)
    assert [*found.suspects][:5] == ["row", "name", "person", "looks_like", "score"]
    assert [*found.aliases][:3] == ["person", "other", "score"]


@pytest.mark.parametrize("block", [70, 2**19])
@pytest.mark.parametrize("metric", ["l2", "cosine", cdist])
def test_each_kind_of_error_heads_its_list(flawed, metric, block, monkeypatch):
    monkeypatch.setattr(people, "_BLOCK_VALUES", block)
    monkeypatch.setattr(people, "_QUERIES_PER_THREAD", block)
    found = bench.audit(flawed, metric=metric)
    top = found.suspects.iloc[0]
    assert (top["row"], top["person"], top["looks_like"]) == (0, "p20", "p0")
    assert flawed[1][top["looks_like_row"]] == "p0"
    assert found.suspects.score.is_monotonic_decreasing
    pairs = {frozenset(pair) for pair in found.aliases[["person", "other"]].to_numpy()}
    assert pairs == {frozenset({"p7", "twin"}), frozenset(flawed[1][1:3])}
    assert found.duplicates[["row", "other_row"]].to_numpy().tolist() == [[2, 1]]
    for side in ("person", "other"):
        names = [f"row {row + 1}" for row in found.aliases[f"{side}_row"]]
        assert found.aliases[f"{side}_name"].tolist() == names


def test_a_copy_across_the_split_comes_first_even_behind_a_closer_one(embeddings):
    vectors, names = embeddings([5] * 30, size=64)
    vectors[1], vectors[2], names[1:3] = vectors[0], vectors[0] + 0.01, names[0]
    split = np.where(np.arange(150) < 2, "train", "test")
    audited = bench.audit((vectors, names), split=split, metric="l2")
    assert audited.answer.endswith("3 near-duplicates, 2 of them across the split.")
    found = audited.duplicates
    assert found.across_split.tolist() == [True, True, False]
    assert found.distance.tolist() == pytest.approx([0.08, 0.08, 0])


def test_of_several_copies_all_but_the_first_are_listed(embeddings):
    vectors, names = embeddings([8] * 20, size=64)
    copies = np.union1d(np.flatnonzero(names == names[0])[:6], [159])
    vectors[copies] = vectors[0]
    found = bench.audit((vectors, names), metric="l2").duplicates
    assert set(found.row) == set(copies[1:])


def test_a_name_that_holds_two_people_is_matched_by_either(embeddings, monkeypatch):
    monkeypatch.setattr(audit, "_SHORTLIST", 12)
    vectors, names = embeddings([2] * 150, noise=0.8)
    (first, second), (one, other) = (np.flatnonzero(names == name) for name in ("p0", "p1"))
    vectors[first], vectors[one] = np.roll(vectors[second], 12), vectors[second] + 0.01
    kept = np.arange(300) != other
    found = bench.audit((vectors[kept], names[kept]), metric="l2").aliases
    assert found[["person", "other"]].to_numpy().tolist()[0] == ["p0", "p1"]


@pytest.mark.parametrize("photos", [[1, 1], [3, 1], [1] * 30])
def test_tiny_and_single_photo_data_is_audited_with_a_note(embeddings, photos):
    found = bench.audit(embeddings(photos), metric="l2")
    assert found.suspects.empty
    assert "only one" in found.notes[0]


def suspects_by_brute_force(vectors, names):
    """Every photo that is nearer to another person: (score, row, that person), highest first."""
    distances, found, medians = cdist(vectors, vectors), [], []
    rows_of = {name: np.flatnonzero(names == name) for name in set(names)}
    for row, name in enumerate(names):
        if len(own := distances[row, np.setdiff1d(rows_of[name], row)]):
            medians.append(np.median(own))
            others = {n: distances[row, rows] for n, rows in rows_of.items() if n != name}
            gaps = (
                (gap / np.sqrt(0.5 + 1 / len(own) + 1 / len(theirs)), row, other)
                for other, theirs in others.items()
                for gap in [medians[-1] - (theirs.min() + theirs.mean()) / 2]
            )
            found.append(max(gaps))
    spread = median_abs_deviation(medians, scale="normal")
    return sorted(((gap / spread, *case) for gap, *case in found if gap > 0), reverse=True)


def test_suspects_are_those_of_a_brute_force(embeddings):
    vectors, names = embeddings([12, 7, 3, 2, 1] * 8, noise=1.3)
    scores, rows, rivals = zip(*suspects_by_brute_force(vectors, names), strict=True)
    found = bench.audit((vectors, names), metric="l2").suspects
    assert len(found) == min(len(rows), 100) > 30
    assert (tuple(found.row), tuple(found.looks_like)) == (rows[:100], rivals[:100])
    assert found.score.tolist() == pytest.approx(scores[:100], rel=1e-5)


def test_a_weak_pipeline_is_blamed_for_its_share_of_all_photos(embeddings):
    vectors, names = embeddings([4] * 15 + [1] * 38, noise=9)
    assert len(suspects_by_brute_force(vectors, names)) == 60
    with pytest.warns(MethodCaution, match=r"60 of the 98 photos \(61%\)") as raised:
        found = bench.audit((vectors, names), metric="l2")
    assert found.cautions == [warning.message for warning in raised]
    assert raised[0].filename == __file__


def test_a_pipeline_that_learns_is_cautioned(embeddings):
    with pytest.warns(MethodCaution, match="may hide their errors"):
        bench.audit(embeddings([5] * 30), metric="lda")


def test_jobs_are_threads_and_change_nothing(flawed):
    threads = set()

    def distance(queries, gallery):
        threads.add(threading.get_ident())
        return cdist(queries, gallery)

    alone = bench.audit(flawed, metric=distance, jobs=1)
    assert len(threads) == 1
    shared = bench.audit(flawed, metric=distance, jobs=3)
    assert len(threads) > 1
    for name in ("suspects", "aliases", "duplicates"):
        pd.testing.assert_frame_equal(getattr(alone, name), getattr(shared, name))


def test_suspects_keep_their_group(flawed):
    groups = np.where(flawed[1] == "p20", "a", "b")
    assert bench.audit(flawed, group=groups).suspects.group[0] == "a"


def test_the_output_fits_a_screen_and_ends_with_the_answer(bench_command, flawed, tmp_path):
    np.savez(tmp_path / "e.npz", embeddings=flawed[0], labels=flawed[1])
    status, printed, progress = bench_command("audit", "e.npz", "--metric", "l2")
    assert status == 0
    assert "250/250" in progress
    assert sum(len(line) // 80 + 1 for line in (progress + printed).splitlines()) <= 24
    suspects = len(pd.read_csv(tmp_path / "reports" / "audit" / "suspects.csv"))
    assert printed.splitlines()[-1].startswith(f"To look at: {suspects} suspect label")
    assert printed.endswith("2 possible second names and 1 near-duplicate.\n")


def test_too_many_faces_are_refused(flawed, monkeypatch):
    monkeypatch.setattr(audit, "MAX_FACES", 200)
    with pytest.raises(bench.InputError, match="at most 200"):
        bench.audit(flawed)


def test_the_command_shows_faces_keeps_text_and_loses_no_edit(bench_command, few_faces, tmp_path):
    images, names = few_faces[0], few_faces[1].astype("U30")
    names[names == "s2"] = "=1+<script>[red]"
    names[0] = names[6]
    np.savez(tmp_path / "few.npz", images=images, labels=names)
    before = (tmp_path / "few.npz").read_bytes()
    status, printed, _ = bench_command("audit", "few.npz", "--out", "out")
    assert (status, (tmp_path / "few.npz").read_bytes()) == (0, before)
    assert "[red]" in printed
    suspects = pd.read_csv(tmp_path / "out" / "suspects.csv").set_index("row")
    assert suspects.person[0] == "'=1+<script>[red]"
    page = (tmp_path / "out" / "audit.html").read_text("utf-8")
    assert "<script>[red]" not in page
    assert page.count("data:image/jpeg") >= 4

    (tmp_path / "out" / "suspects.csv").write_text("edited")
    assert bench_command("audit", "few.npz", "--out", "out", "--no-thumbnails")[0] == 0
    assert "data:image" not in (tmp_path / "out" / "audit.html").read_text("utf-8")
    [kept] = (tmp_path / "out").glob("earlier/*/suspects.csv")
    assert kept.read_text() == "edited"


@pytest.mark.slow
def test_planted_and_real_errors_are_found_in_lfw(lfw):
    names, rng = lfw["labels"].copy(), np.random.default_rng(0)
    people, photos = np.unique(names, return_counts=True)
    planted = rng.choice(np.flatnonzero(np.isin(names, people[photos >= 5])), 100, replace=False)
    for row in planted:
        names[row] = rng.choice(people[(photos >= 5) & (people != names[row])])
    found = bench.audit((lfw["embeddings"], names), names=lfw["names"], metric="l2")
    assert found.suspects.row[:100].isin(planted).sum() >= 95
    real = found.suspects[~found.suspects.row.isin(planted)].name[:10]
    assert {"Recep_Tayyip_Erdogan_0004.jpg", "Michael_Schumacher_0008.jpg"} <= set(real)
    assert "Noer_Moeis" in found.aliases.person[:15].tolist()


def test_the_list_leaves_photos_out_and_rows_keep_their_numbers(flawed, tmp_path):
    bench.audit(flawed, out=tmp_path)
    lines = (tmp_path / "suspects.csv").read_bytes().splitlines(keepends=True)
    (tmp_path / "edited.csv").write_bytes(b"".join(lines[:2]))
    again = bench.audit(flawed, leave_out=tmp_path / "edited.csv", out=tmp_path / "again")
    assert 0 not in again.suspects.row.tolist()
    assert again.duplicates[["row", "other_row"]].to_numpy().tolist() == [[2, 1]]
    assert len(bench.load(flawed, leave_out=tmp_path / "duplicates.csv")) == len(flawed[1]) - 1


def test_embeddings_are_compared_and_photos_shown(flawed, tmp_path):
    vectors, names = flawed
    photos = np.random.default_rng(0).integers(0, 256, (len(names), 12, 10), np.uint8)
    found = bench.audit((photos, names), embeddings=vectors, out=tmp_path)
    pd.testing.assert_frame_equal(found.suspects, bench.audit(flawed).suspects)
    assert "data:image/jpeg" in (tmp_path / "audit.html").read_text("utf-8")
