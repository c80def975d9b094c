"""Nothing about the test faces may reach a fitted parameter or a choice."""

import numpy as np
import pytest

import bench
from bench.running.cache import Cache, cache_folder
from tests.tasks.stored import read_run

TRAINING = 48  # the first eight of twelve people

SUITE = """
select = true
[[experiments]]
representations = [
    "l2norm | histogram(grid=(2, 2))",
    "pca(dim=tune(2, 8, 20))",
    "cluster_softmax",
    "fisher",
    "kernel_pca",
    "fuse(lbp | sqrt | wccn, equalize)",
]
metrics = ["l2", "mahalanobis(dim=tune(2, 5, 12))"]
[[experiments]]
representations = ["l2norm"]
metrics = ["lda", "lfda", "nca(dim=5)", "kissme", "lmnn(dim=6)", "ilmnn(dim=6)", "wccn | smoothing"]
"""


def arrays_in(thing, seen):
    """Every array and number reachable from a fitted object."""
    if isinstance(thing, np.ndarray | float | int):
        yield np.asarray(thing).tobytes()
    elif id(thing) not in seen and not callable(thing):
        seen[id(thing)] = thing
        members = vars(thing) if hasattr(thing, "__dict__") else thing
        if isinstance(members, dict | list | tuple):
            for member in members.values() if isinstance(members, dict) else members:
                yield from arrays_in(member, seen)


def fitted_and_chosen(data, tmp_path, monkeypatch):
    fitted, remember = [], Cache.remember

    def recording(self, section, key, compute, **options):
        value = remember(self, section, key, compute, **options)
        model = value[0] if isinstance(value, tuple) else value
        if not (section == "features" and isinstance(model, np.ndarray)):
            fitted.append(list(arrays_in(model, {})))
        return value

    (tmp_path / "suite.toml").write_text(SUITE)
    with monkeypatch.context() as patch:
        patch.setattr(Cache, "remember", recording)
        table = bench.run(tmp_path / "suite.toml", data=data, jobs=1, cache=False)
    assert set(table.status) == {"ok"}, set(table.reason)
    return fitted, table.sort_values("cell").reset_index(drop=True)


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers")
def test_other_test_faces_and_labels_change_no_fit_and_no_choice(few_faces, tmp_path, monkeypatch):
    images, labels = few_faces
    rng = np.random.default_rng(0)
    other_images, other_labels = images.copy(), labels.copy()
    other_images[TRAINING:] = rng.integers(0, 256, images[TRAINING:].shape)
    other_labels[TRAINING:] = rng.permutation(labels[TRAINING:])

    fitted, table = fitted_and_chosen((images, labels), tmp_path, monkeypatch)
    refitted, other = fitted_and_chosen((other_images, other_labels), tmp_path, monkeypatch)

    assert sum(map(len, fitted)) > 1000
    assert fitted == refitted
    choices = ["tuned", "validation", "selected"]
    assert table[choices].equals(other[choices])
    assert table.selected.sum() == 2
    assert (table["map"] > other["map"]).all()


def test_a_tuned_cell_is_the_best_on_validation_refitted(few_faces, tmp_path):
    (tmp_path / "suite.toml").write_text(
        'select = true\nrepresentations = "raw"\n'
        'metrics = ["mahalanobis(dim=[1, 6, 30])", "mahalanobis(dim=tune(1, 6, 30))"]'
    )
    table = bench.run(tmp_path / "suite.toml", data=few_faces, jobs=1, out=tmp_path / "run")
    swept, tuned = table[table.cell < 3], table[table.cell == 3].iloc[0]
    best = swept.loc[swept.validation.idxmax()]
    assert swept.validation.nunique() == 3
    assert (tuned["map"], tuned.validation) == (best["map"], best.validation)
    [trial] = read_run(tmp_path / "run").manifest.cells[3].trials
    assert f"mahalanobis(dim={trial.tuned['mahalanobis.dim']})" == best.metric
    assert table[table.selected].metric.tolist() == [best.metric]


def test_selecting_refuses_splits_that_train_on_each_others_test_people(few_faces):
    with pytest.raises(bench.InputError, match="one split"):
        bench.run("best", data=few_faces, protocol="kfold(folds=3)")
    assert not any(cache_folder().iterdir())
