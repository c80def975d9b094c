"""Users' transformers, functions and plug-ins."""

import sys

import numpy as np
import pytest
from scipy.spatial.distance import cityblock
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import bench
from bench import plugins


def scores(data, **cell):
    table = bench.run(data=data, **cell, jobs=1).sort_values("cell")
    assert set(table.status) == {"ok"}, set(table.reason)
    return table["map"].tolist()


def test_distance_functions_of_either_style_equal_the_built_in(few_faces):
    def broadcast(queries, gallery):
        return np.abs(queries[:, None] - gallery).sum(axis=2)  # would wrap round on uint8

    styles = ["l1", cityblock, manhattan_distances, broadcast, lambda u, v: np.abs(u - v).sum()]
    assert len(set(scores(few_faces, metric=styles))) == 1


def test_transformers_equal_the_built_in(few_faces):
    theirs = make_pipeline(Normalizer(), PCA(10, svd_solver="full"))
    assert scores(few_faces, rep=theirs) == pytest.approx(
        scores(few_faces, rep="l2norm | pca(dim=10)")
    )
    whitening = PCA(10, whiten=True, svd_solver="full")
    assert len(set(np.round(scores(few_faces, metric=[whitening, "mahalanobis(dim=10)"]), 9))) == 1
    assert not hasattr(whitening, "components_")


def test_a_stateless_transformer_needs_no_training_faces(few_faces):
    theirs, ours = scores(few_faces, rep=[Normalizer(), "l2norm"], protocol="leave_one_out")
    assert theirs == pytest.approx(ours)


def test_an_unseeded_transformer_follows_the_runs_seed(few_faces):
    first, again, other = (
        scores(few_faces, rep=GaussianRandomProjection(3), seed=seed, cache=False)
        for seed in (0, 0, 1)
    )
    assert first == again != other


@pytest.mark.parametrize("place", ["rep", "metric"])
def test_a_step_that_works_in_place_changes_no_other_cell(few_faces, place):
    data = (few_faces[0].reshape(72, -1) / 255, few_faces[1])
    untouched = data[0].copy()
    usual = {"rep": "raw", "metric": "l2"}
    after = scores(data, **usual | {place: [StandardScaler(copy=False), usual[place]]})[1]
    np.testing.assert_array_equal(data[0], untouched)
    assert after == scores(data, **usual, protocol="disjoint", cache=False)[0]


def test_what_is_no_method_is_refused(few_faces):
    with pytest.raises(bench.InputError, match="transformer instance"):
        bench.run(data=few_faces, rep=PCA)
    with pytest.raises(bench.InputError, match="Did you mean 'resize'"):
        bench.run(rep="raw", resise=(8, 8))


def test_a_broken_plugin_file_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("import not_installed_anywhere")
    with pytest.raises(bench.InputError, match=r"mine\.py fails: ModuleNotFoundError"):
        bench.methods(plugins=[tmp_path / "mine.py"])


def test_an_entry_point_registers_its_methods(few_faces, tmp_path, monkeypatch):
    (tmp_path / "acme_faces.py").write_text(
        "import bench\n@bench.representation\ndef doubled(X):\n    return 2 * X\n"
    )
    record = tmp_path / "acme_faces-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-faces\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[facebench.plugins]\nacme = acme_faces\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "acme_faces", raising=False)
    plugins._load_entry_points.cache_clear()
    assert len(set(scores(few_faces, rep=["doubled", "raw"]))) == 1


def test_a_plugin_protocol_that_leaks_is_refused(few_faces):
    @bench.protocol
    def leaky(faces):
        everyone = np.arange(len(faces))
        return bench.Split(train=everyone, query=everyone, gallery=everyone)

    with pytest.raises(bench.InputError):
        bench.run(data=few_faces, rep="raw", protocol="leaky")


def test_wildcards_that_the_shell_left_are_expanded(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text("not Python")
        code = f"import bench\n@bench.representation\ndef {name}(X):\n    return X\n"
        (tmp_path / name / "plugin.py").write_text(code)
    assert {"one", "two"} <= set(bench.methods(plugins=[f"{tmp_path}/*/*"]).name)
    with pytest.raises(bench.InputError, match="no plug-in file"):
        bench.methods(plugins=[f"{tmp_path}/*.py"])
