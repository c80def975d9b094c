"""Pair lists, score files, keys and template lists, as they are published and as they go wrong."""

import shlex
import unicodedata

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import bench
from bench.data.name_matching import found_among
from bench.errors import InputError
from bench.protocols.templates import pool
from tests.data.score_reading import read_scores
from tests.data.test_any_layout import FIRST, FOLD, SAME, SCORE, SECOND, VECTORS, WHO, split_of

NAMES = np.array([f"{1001 + p}/{1001 + p}_{n % 4 + 1:04d}.jpg" for n, p in enumerate(WHO)])
SHOTS = np.array([f"shot{n}" for n in range(80)])
PEOPLE = {"probe_subject_id": WHO[FIRST], "bio_ref_subject_id": WHO[SECOND]}
PAIR = {"img1": SHOTS[FIRST], "img2": SHOTS[SECOND]}
COIN = np.random.default_rng(0).integers(2, size=120)


@pytest.fixture
def table(tmp_path):
    def write(columns, name="table.csv", header=True, sep=","):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False, header=header, sep=sep)
        return tmp_path / name

    return write


@pytest.fixture
def saved(tmp_path):
    def save(vectors=VECTORS, **arrays):
        np.savez(tmp_path / "net.npz", embeddings=vectors, **arrays)
        return tmp_path / "net.npz"

    return save


def is_listed(split):
    return np.array_equal([*split.sides, split.same], [FIRST, SECOND, SAME])


def cosines(faces, split):
    rows, pooled = pool(faces, split.query, faces.samples[split.query])
    return np.sum(np.multiply(*pooled[np.searchsorted(rows, split.sides)]), axis=1)


class TestTheTruth:
    @pytest.mark.parametrize("name", ["probe_glasses", "same_camera", "outdoors", "verified"])
    def test_named_people_outrank_any_other_yes_or_no(self, table, name):
        assert (read_scores(table({**PEOPLE, name: COIN, "score": SCORE})).same == SAME).all()

    @pytest.mark.parametrize("name", ["probe_glasses", "outdoors", "verified"])
    def test_any_other_yes_or_no_is_no_truth_alone(self, table, name):
        with pytest.raises(InputError, match="Nothing in it says"):
            read_scores(table({**PAIR, name: COIN, "score": SCORE}))

    @pytest.mark.parametrize(("name", "header"), [("match", True), ("same", True), ("", False)])
    def test_a_cut_of_the_scores_is_a_decision(self, table, name, header):
        columns = {name: 1 * (np.median(SCORE) < SCORE), "score": SCORE}
        with pytest.raises(InputError, match="system's own decision"):
            read_scores(table(columns, header=header))
        assert (read_scores(table(PEOPLE | columns, header=header)).same == SAME).all()

    def test_a_nameless_yes_or_no_must_show_in_the_scores(self, table):
        with pytest.raises(InputError, match="--column same=1"):
            read_scores(table({"coin": COIN, "score": SCORE}, header=False))

    def test_row_numbers_are_no_people(self, table):
        path = table({"row": range(120), **PEOPLE, "score": SCORE}, header=False)
        assert (read_scores(path).same == SAME).all()

    def test_people_are_no_pair(self, table, saved):
        people = {"name1": 1001 + WHO[FIRST], "name2": 1001 + WHO[SECOND], "same": SAME}
        with pytest.raises(InputError, match="name people and not photos"):
            split_of({}, data=saved(labels=WHO, names=NAMES), pairs=table(people))

    def test_a_perfect_system_is_no_decision(self, table):
        perfect = {"same": SAME, "score": SCORE + 1.5 * SAME}
        assert (read_scores(table(perfect)).same == SAME).all()
        assert (read_scores(table(PEOPLE | perfect, header=False)).same == SAME).all()

    @pytest.mark.parametrize("sides", [PEOPLE, {"a": NAMES[FIRST], "b": NAMES[SECOND]}])
    def test_flags_and_people_must_agree(self, table, sides):
        flags = SAME ^ (np.arange(120) == 7)
        path = table({**sides, "same": flags, "score": SCORE})
        with pytest.raises(InputError, match=r"Line 9, .* disagree on 1 pair"):
            read_scores(path)
        assert (read_scores(path, column={"people": [*sides]}).same == SAME).all()
        assert (read_scores(path, column="same=same").same == flags).all()
        path = table({**sides, "label": ~SAME, "score": SCORE})
        with pytest.raises(InputError, match="--column different=label"):
            read_scores(path)
        assert (read_scores(path, column="different=label").same == SAME).all()

    def test_a_list_and_the_labels_must_agree(self, table, saved):
        flags = SAME ^ (np.arange(120) == 7)
        named = {"data": saved(label=WHO, paths=SHOTS), "pairs": table(PAIR | {"label": flags})}
        with pytest.raises(InputError, match=r"1 pair: .*same=label .* --ignore pairs:label"):
            split_of({}, **named)
        assert (split_of({"column": "same=label"}, **named)[1].same == flags).all()
        assert is_listed(split_of({"ignore": "pairs:label"}, **named)[1])

    def test_samples_are_not_people(self, table):
        first, second = np.indices((30, 30)).reshape(2, -1)
        columns = {"a": SHOTS[first], "b": SHOTS[second], "s": 1 / (1 + abs(first - second))}
        with pytest.raises(InputError, match="samples, not of people"):
            read_scores(table(columns, header=False))


@pytest.mark.parametrize("respelled", [str.upper, lambda text: unicodedata.normalize("NFD", text)])
def test_case_and_unicode_form_make_no_other_name_in_any_file(table, saved, respelled):
    names = np.array([f"Zoë {person}" for person in WHO])
    others = np.array([*map(respelled, names)])
    path = table({"person1": names[FIRST], "person2": others[SECOND], "score": SCORE})
    assert (read_scores(path).same == SAME).all()
    mixed = np.where(np.arange(80) % 2, names, others)
    path = table(pd.DataFrame(VECTORS).add_prefix("e").assign(person=mixed, group=mixed))
    faces = bench.load(path)
    assert len(faces.people) == len(set(faces.columns["group"])) == 20
    assert len(bench.load(path, match_case=True).people) == (40 if respelled is str.upper else 20)
    files, listed = (np.char.add(one, SHOTS) for one in (names, others))
    key = table({"img1": listed[FIRST], "img2": listed[SECOND], "same": SAME}, "key.csv")
    assert is_listed(split_of({}, data=saved(labels=WHO, paths=files), pairs=key)[1])
    path = table({"img1": files[FIRST], "img2": files[SECOND], "score": SCORE})
    assert (read_scores(path, key=key).same == SAME).all()


class TestScores:
    def test_attacks_are_left_out(self, table):
        attack = np.where(SAME & (COIN > 0), "print", "")
        path = table({**PEOPLE, "probe_attack_type": attack, "score": SCORE})
        assert (read_scores(path).values == SCORE[attack == ""]).all()
        path = table({**PEOPLE, "kind": attack, "score": SCORE}, header=False)
        with pytest.raises(InputError, match="--column attack=3"):
            read_scores(path)
        assert (read_scores(path, column="attack=3").same == SAME[attack == ""]).all()
        real = np.where(attack == "", WHO[SECOND], "attack/print")
        path = table({"a": WHO[FIRST], "b": real, "c": range(120), "d": SCORE}, header=False)
        assert (read_scores(path).same == SAME[attack == ""]).all()

    @pytest.mark.parametrize(
        ("name", "values", "code"),
        [
            ("distance", 1 - SCORE, -1),
            ("distance", 1 - SCORE, 9999),
            ("score", SCORE, -999),
            ("cosine", SCORE, -2),
            ("distance", 1 - SCORE, 10),
            ("distance", 1 - SCORE, -1 - COIN),
        ],
    )
    def test_a_code_is_a_failure(self, table, name, values, code):
        failed = np.arange(120) % 13 == 0
        found = read_scores(table({name: np.where(failed, code, values), "same": SAME}))
        assert (np.isnan(found.values) == failed).all()

    @pytest.mark.parametrize(
        "values",
        [np.where(SAME & (COIN > 0), 100, 40 + 40 * SCORE), (20 * SCORE).round(), SCORE.clip(0, 1)],
    )
    def test_whole_numbers_among_the_scores_are_no_codes(self, table, values):
        assert np.allclose(read_scores(table({"similarity": values, "same": SAME})).values, values)

    def test_a_system_with_no_telling_name_is_not_passed_over(self, table):
        path = table({"same": SAME, "net_cosine": SCORE, "ours": SCORE + COIN / 9})
        with pytest.raises(InputError, match="score=net_cosine,ours, or --column score=net_cosine"):
            read_scores(path)
        assert len(bench.run(scores=path, column="score=net_cosine,ours")) == 2

    def test_each_column_is_a_system_that_calibrate_can_take(self, table, tmp_path):
        systems = {"a_cosine": 1 - SCORE, "b_euclidean": 2 - SCORE + COIN, "det_score": COIN / 3}
        path, out = table({"same": SAME} | systems), tmp_path / "run"
        found = bench.run(scores=path, jobs=1, out=out).set_index("representation").auc
        expected = {name: roc_auc_score(SAME, -systems[name]) for name in [*systems][:2]}
        assert found.to_dict() == pytest.approx(expected)
        with pytest.raises(InputError, match="--column score=a_cosine"):
            bench.calibrate(scores=path, fmr=0.3)
        for found in (
            bench.calibrate(scores=path, column="score=a_cosine", fmr=0.3),
            bench.calibrate(run=out, fmr=0.3),
        ):
            assert found.fmr == pytest.approx(np.mean(1 - SCORE[~SAME] <= found.threshold))

    @pytest.mark.parametrize("kept", [np.full(120, True), SAME], ids=["full", "genuine"])
    def test_a_key_gives_the_answers(self, table, kept):
        key = pd.DataFrame(PAIR).assign(kind=np.where(SAME, "target", "nontarget"))[kept]
        key = table(key[["img2", "img1", "kind"]][::-1], "trials", header=False, sep=" ")
        path = table(PAIR | {"score": SCORE}, "scores", header=False, sep=" ")
        assert bench.run(scores=path, pairs=key).auc[0] == pytest.approx(roc_auc_score(SAME, SCORE))
        found = bench.calibrate(scores=path, pairs=key, fmr=0.3)
        assert found.fnmr == pytest.approx(np.mean(SCORE[SAME] < found.threshold))
        path = table(pd.DataFrame(PAIR | {"score": SCORE})[20:])
        with pytest.raises(InputError, match=r"no score for .* --skip-missing"):
            read_scores(path, key=key)
        found = bench.run(scores=path, pairs=key, skip_missing=True)
        assert found.auc[0] == pytest.approx(roc_auc_score(SAME[20:], SCORE[20:]))

    def test_a_keys_first_trial_is_no_header(self, table):
        rows = np.r_[0, np.flatnonzero(~SAME), np.flatnonzero(SAME)[1:]]
        key = pd.DataFrame(PAIR).assign(kind=np.where(SAME, "target", "nontarget")).iloc[rows]
        key = table(key, "trials", header=False, sep=" ")
        path = table(PAIR | {"RETCODE": 0, "score": SCORE})
        assert np.array_equal(read_scores(path, key=key).same, SAME)

    def test_bobs_older_names_for_people(self, table):
        rows = np.r_[0:8, 9:120:2]  # so few genuine pairs that no person has two
        sides = {"bio_ref_reference_id": WHO[FIRST], "probe_reference_id": WHO[SECOND]}
        path = table(pd.DataFrame(sides | {"probe_key": 0, "score": SCORE}).iloc[rows])
        assert np.array_equal(read_scores(path).same, SAME[rows])

    def test_only_scores_that_name_nothing_go_to_a_key_in_order(self, table, tmp_path):
        key = table(PAIR | {"same": SAME}, "key.csv")
        np.save(tmp_path / "scores.npy", SCORE)
        assert (read_scores(tmp_path / "scores.npy", key=key).same == SAME).all()
        with pytest.raises(InputError, match="no score for 120 pairs"):
            read_scores(table({"a": NAMES[FIRST], "b": NAMES[SECOND], "s": SCORE}), key=key)

    @pytest.mark.parametrize("flags", [{"ignore": "sme"}, {"column": "template=same"}])
    def test_a_flag_that_finds_no_column_stops(self, table, flags):
        with pytest.raises(InputError, match="matches no column"):
            read_scores(table({"same": SAME, "score": SCORE}), **flags)


class TestPublishedLists:
    def test_cfp(self, table, saved, tmp_path):
        for kind, order in ("F", np.arange(80)), ("P", np.arange(80)[::-1]):
            photos = {"n": np.arange(80) + 1, "path": np.char.add("../Data/", NAMES[order])}
            table(photos, f"Protocol/Pair_list_{kind}.txt", header=False, sep=" ")
        rows = pd.DataFrame({"a": FIRST + 1, "b": 80 - SECOND})
        for (fold, same), part in rows.groupby([FOLD, SAME]):
            table(part, f"Protocol/Split/FP/0{fold}/{'same' if same else 'diff'}.txt", header=False)
        data = saved(labels=WHO, names=np.char.add("train/", NAMES))
        _, split = split_of({}, data=data, pairs=tmp_path / "Protocol/Split/FP")
        expected = np.array([FIRST, SECOND, SAME, FOLD])[:, np.lexsort((~SAME, FOLD))]
        assert np.array_equal([*split.sides, split.same, split.fold], expected)
        with pytest.raises(InputError, match=r"Pass one of .*FP"):
            split_of({}, data=data, pairs=tmp_path / "Protocol")

    @pytest.mark.parametrize(
        ("name", "accuracy", "auc"), [("FF", 0.99, 0.999), ("FP", 0.8264, 0.9012)]
    )
    def test_the_real_cfp(self, real_data, name, accuracy, auc):
        files = {"embeddings": real_data / "cfp/mobilefacenet.npz", "metric": "cosine", "jobs": 1}
        row = bench.run(**files, pairs=real_data / "cfp/Protocol/Split" / name).iloc[0]
        # Which of several equally good thresholds is taken moves the accuracy by up to 0.001.
        assert row.accuracy == pytest.approx(accuracy, abs=1e-3)
        assert row.auc == pytest.approx(auc, abs=1e-4)

    def test_lfws_form_with_numbered_people(self, write_text, saved):
        rows = zip(
            1001 + WHO[FIRST], FIRST % 4 + 1, 1001 + WHO[SECOND], SECOND % 4 + 1, strict=True
        )
        lines = (f"{a} {n} {m}\n" if a == b else f"{a} {n} {b} {m}\n" for a, n, b, m in rows)
        file = write_text("".join(lines), "pairs.txt")
        assert is_listed(split_of({}, data=saved(labels=WHO, names=NAMES), pairs=file)[1])

    @pytest.mark.parametrize("header", [True, False])
    def test_youtube_faces_names_folders_of_frames(self, table, saved, header):
        videos = np.array([f"p{person}/{n % 4}" for n, person in enumerate(WHO)])
        noise = np.random.default_rng(0).normal(size=VECTORS.shape)
        frames = np.stack([VECTORS + noise, VECTORS - noise], axis=1).reshape(160, -1)
        data = saved(frames, paths=[f"db/{video}/{n}.jpg" for video in videos for n in (1, 2)])
        columns = {"split number": FOLD + 1, " pair number in split": np.arange(120) % 30 + 1}
        columns |= {" first name": videos[FIRST], " second name": videos[SECOND]}
        file = table(columns | {" is same:": 1 * SAME}, "splits.txt", header)
        faces, split = split_of({}, data=data, pairs=file)
        assert cosines(faces, split) == pytest.approx(SCORE, abs=1e-5)
        assert np.array_equal([split.same, split.fold], [SAME, FOLD])

    @pytest.mark.parametrize("by_name", [False, True])
    def test_nists_templates_in_several_files(self, table, saved, tmp_path, by_name):
        photo = np.c_[np.arange(80), np.arange(80) ^ 1].ravel()  # each is in two templates
        members = pd.DataFrame({"TEMPLATE_ID": np.arange(160) // 2 + 1, "SUBJECT_ID": WHO[photo]})
        members["FILENAME"], members["SIGHTING_ID"] = [f"img/{n}.jpg" for n in photo], photo
        members[["FACE_X", "FACE_Y", "FACE_WIDTH", "FACE_HEIGHT"]] = 40
        members[["RIGHT_EYE_X", "RIGHT_EYE_Y", "LEFT_EYE_X", "LEFT_EYE_Y", "FRAME"]] = np.nan
        members.iloc[::2, -5:] = 30
        table(members[:60], "ijb_gallery.csv")
        table(members[60:], "ijb_probe.csv")
        files = [f"img/{n}.jpg" for n in range(80)]
        data = saved(VECTORS, paths=files) if by_name else saved(VECTORS[photo])
        file = table({"a": FIRST + 1, "b": SECOND + 1}, "matches.csv", header=False)
        faces, split = split_of({"labels": tmp_path / "ijb_*.csv"}, data=data, pairs=file)
        sums = VECTORS + VECTORS[np.arange(80) ^ 1]
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        assert cosines(faces, split) == pytest.approx(np.sum(sums[FIRST] * sums[SECOND], axis=1))
        assert (split.same == SAME).all()

    def test_ijb_a(self, table, tmp_path):
        """Two frames of a video are one medium, and weigh as much as the still."""
        noise = np.random.default_rng(0).normal(size=VECTORS.shape)
        photos = np.stack([VECTORS + noise, VECTORS, VECTORS - 2 * noise], axis=1)
        np.save(tmp_path / "net.npy", photos.reshape(240, -1))
        template, frame = np.divmod(np.arange(240), 3)
        members = {"TEMPLATE_ID": template + 1, "SUBJECT_ID": WHO[template]}
        members["FILE"] = [f"frame/{n}.png" for n in range(240)]
        members |= {"MEDIA_ID": 2 * template + (frame > 0), "SIGHTING_ID": np.arange(240)}
        members |= {"FRAME": np.where(frame, 30 * frame, np.nan), "INDOOR": frame % 2}
        file = table({"a": FIRST + 1, "b": SECOND + 1}, "verify_comparisons_1.csv", header=False)
        faces, split = split_of({"labels": table(members)}, data=tmp_path / "net.npy", pairs=file)
        assert cosines(faces, split) == pytest.approx(SCORE, abs=1e-5)
        assert (split.same == SAME).all()

    def test_a_number_means_the_first_tables_column(self, table, tmp_path):
        np.save(tmp_path / "net.npy", VECTORS.repeat(2, axis=0))
        members = {"file": [f"{n}.jpg" for n in range(160)], "t": np.arange(160) // 2}
        labels = table(members | {"m": np.arange(160) // 2 + 500}, "tid_mid.txt", False, " ")
        file = table({"a": FIRST, "b": SECOND, "same": 1 * SAME}, header=False)
        faces, split = split_of(
            {"labels": labels, "ignore": 3}, data=tmp_path / "net.npy", pairs=file
        )
        assert cosines(faces, split) == pytest.approx(SCORE, abs=1e-5)
        assert (split.same == SAME).all()


@pytest.mark.parametrize("slip", ["", "#DIV/0!", "n/a"])
def test_a_slip_among_nameless_folds_or_templates_is_named(table, saved, slip):
    file = table({"fold": [slip, *FOLD[1:] + 1], **PAIR, "same": SAME}, header=False)
    with pytest.raises(InputError, match="Line 1, column 1"):
        split_of({}, data=saved(labels=WHO, paths=SHOTS), pairs=file)
    path = table(pd.DataFrame(VECTORS).add_prefix("e").assign(person=WHO, tid=[slip, *WHO[1:]]))
    with pytest.raises(InputError, match="Line 2, 'tid'"):
        bench.load(path)


def test_numbers_as_savetxt_writes_them(saved, tmp_path):
    np.savetxt(tmp_path / "list.txt", np.c_[FIRST, SECOND, SAME])
    assert is_listed(split_of({}, data=saved(labels=WHO), pairs=tmp_path / "list.txt")[1])


def test_a_missing_photo_is_never_another_persons():
    names = ["ann/s1/1.jpg", "ann/s1/2.jpg", "bo/s1/1.jpg", "bo/s1/3.jpg"]
    wanted = ["db/ann/s1/2.jpg", "db/ann/s1/3.jpg", "db/cy/s1/1.jpg", "db/cy/s1/2.jpg"]
    assert found_among(names, wanted).tolist() == [1, -1, -1, -1]


def test_a_photo_that_gave_no_face_needs_no_skip_missing(table, saved):
    data = saved(VECTORS * (np.arange(80) != FIRST[0])[:, None], labels=WHO, paths=SHOTS)
    _, split = split_of({}, data=data, pairs=table(PAIR))
    assert len(split.same) == np.sum((FIRST[0] != FIRST) & (FIRST[0] != SECOND))


@pytest.mark.parametrize("name", ["names", "keys"])
def test_unread_names_never_leave_the_rows_to_their_order(table, saved, name):
    labels = table({"file": np.char.add(SHOTS, ".jpg"), "person": WHO})
    with pytest.raises(InputError, match="cannot be matched"):
        bench.load(saved(**{name: SHOTS.astype(object)}), labels=labels)


def test_column_states_any_role_of_a_face(table):
    columns = {"a": WHO, "b": np.arange(80) % 2, "c": np.arange(80) // 2, "d": SHOTS}
    path = table(pd.DataFrame(VECTORS).add_prefix("e").assign(**columns))
    faces = bench.load(path, column={"person": "a", "camera": "b", "template": 11, "file": "d"})
    found = faces.labels, faces.columns["camera"], faces.columns["template"], faces.names
    assert np.array_equal(found, np.array([*columns.values()], str))
    with pytest.raises(InputError, match="Two flags give 'b' different roles"):
        bench.load(path, column=["person=b", "camera=b"])


class TestPeopleInPaths:
    @pytest.mark.parametrize("suffix", ["jpg", "wav"])
    def test_nested_folders_are_asked_about(self, table, suffix):
        paths = np.array([f"all/id{p}/{n % 2}/{n}.{suffix}" for n, p in enumerate(WHO)])
        path = table({"a": paths[FIRST], "b": paths[SECOND], "score": SCORE})
        with pytest.raises(InputError, match="--column people=a,b"):
            read_scores(path)
        with pytest.raises(InputError, match="either level") as refusal:
            read_scores(path, column="people=a,b")
        pattern = shlex.split(str(refusal.value).partition("--label-pattern")[2])[0]
        assert (read_scores(path, label_pattern=pattern).same == SAME).all()
        auc = bench.run(scores=path, column="people=a,b", label_pattern=pattern).auc.iloc[0]
        assert auc == pytest.approx(roc_auc_score(SAME, SCORE))

    def test_a_view_is_no_person(self, table):
        views = ["frontal", "profile"]
        paths = np.array([f"{p}/{views[n % 2]}/{n}.jpg" for n, p in enumerate(WHO)])
        path = table({"a": paths[FIRST], "b": paths[SECOND], "score": SCORE})
        assert (read_scores(path, column="people=a,b").same == SAME).all()

    def test_scores_in_order_take_them_from_the_key(self, table):
        key = table({"same": 1 * SAME, "a": NAMES[FIRST], "b": NAMES[SECOND]}, "key.csv")
        found = read_scores(table({"score": SCORE}), key=key)
        assert (np.take(*found.people) == (1001 + WHO[[FIRST, SECOND]]).astype(str)).all()
        assert (np.take(*found.names) == NAMES[[FIRST, SECOND]]).all()


def test_a_key_of_every_pair_needs_flags(table):
    with pytest.raises(InputError, match="does not say which are of one person"):
        read_scores(table(PAIR | {"score": SCORE}), key=table(PAIR, "key.csv"))


def test_recordings_are_matched_whatever_their_extension():
    found = found_among(["ann/v/1", "bo/v/1.npy"], ["bo/v/1.wav", "ann/v/1.mp4"])
    assert found.tolist() == [1, 0]


@pytest.mark.parametrize("heading", ["", "person,embedding\n"])
def test_a_few_large_features_do_not_cut_an_embedding(table, heading):
    vectors = np.random.default_rng(0).normal(size=(80, 200))
    vectors[:, [60, 150]] *= 20
    path = table(pd.DataFrame(vectors).assign(who=SHOTS[WHO])[["who", *range(200)]], header=False)
    path.write_text(heading + path.read_text())
    faces = bench.load(path)
    assert np.allclose(faces.samples, vectors)
    assert (faces.labels == SHOTS[WHO]).all()
    assert ("under the header" in faces.reading[0]) == bool(heading)


def test_a_photo_saved_once_for_each_template_is_found_in_any_order(table, saved):
    photo = np.append(range(80), range(0, 80, 4))
    template = np.append(np.arange(80) // 2, np.arange(1, 40, 2))
    members = table({"file": NAMES[photo], "template": template, "subject": WHO[photo]})
    vectors = VECTORS[photo[::-1]]
    faces = bench.load(saved(vectors, names=NAMES[photo[::-1]]), labels=members)
    assert np.allclose(faces.samples, VECTORS[photo])
    assert (faces.columns["template"] == template.astype(str)).all()
    vectors[0] += 1
    with pytest.raises(InputError, match="Several faces are called"):
        bench.load(saved(vectors, names=NAMES[photo[::-1]]), labels=members)


def test_a_roles_own_name_outranks_another_word_for_it(table, saved):
    columns = {"SIGHTING_ID": range(80), "MEDIA_ID": WHO, "TEMPLATE_ID": WHO, "SUBJECT_ID": WHO}
    faces = bench.load(saved(), labels=table(columns))
    assert (faces.columns["media"] == WHO.astype(str)).all()
