"""What every registered method promises. A new method is tested here without a line added."""

import inspect
import pickle
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import bench
from bench.contract import INTERFACES, Transformer, has
from bench.metrics.fitting import build, decide, fit_classifier, learn, space
from bench.metrics.stages import Stages
from bench.pipeline.pipeline import features_of
from bench.registry import Component, components, lookup
from bench.representations.chain import Chain
from bench.spec import parse
from bench.tasks.task import task_of

EVERYTHING = components()
METHODS = [c for c in EVERYTHING if c.kind in ("representation", "metric")]
METHODS = [c for c in METHODS if c.extra != ("onnx", "onnxruntime")]  # these need a model
METHODS = [c for c in METHODS if c.name != "face_crop"]  # and this a detector
PROTOCOLS = [c for c in components("protocol") if not c.takes("file")]
# Fitted on a sample of descriptors that is drawn by position.
SAMPLES_BY_POSITION = {"dense_fisher"}
# Rounding decides where within `tol` of its optimum it stops, and the default of 1 % is wider than
# `close`. So the two orders are each solved well inside that.
SOLVED_CLOSELY = {"ilmnn": "ilmnn(tol=0.00001)"}


def named(component):
    return component.name


@pytest.fixture(scope="module")
def faces(few_faces):
    images, labels = few_faces
    corners = np.array([[7.0, 11.0], [16.0, 11.0], [11.5, 21.0]])
    landmarks = corners + np.random.default_rng(0).normal(0, 0.3, (len(labels), 3, 2))
    return bench.load((images, labels), landmarks=landmarks)


def cell_for(component):
    if component.kind == "representation":
        return {"rep": component.name + "(raw)" * component.takes("parts")}
    if component.role == "sampler":
        return {"rep": "histogram", "metric": f"{component.name} | mahalanobis"}
    closed = "closed_set(repeats=1)" if component.role == "classifier" else None
    return {"rep": "histogram(bins=8, grid=(2, 2))", "metric": component.name, "protocol": closed}


@pytest.mark.parametrize("component", EVERYTHING, ids=named)
def test_it_is_described_and_its_defaults_are_valid(component):
    assert component.summary.endswith(".")
    for argument, default in component.defaults.items():
        assert default is not inspect.Parameter.empty
        component.check(argument, default)
    if component.is_class:
        assert has(component.factory, INTERFACES.get(component.role, Transformer))


@pytest.mark.parametrize("component", METHODS, ids=named)
def test_its_bare_name_runs(component, faces):
    row = bench.run(data=faces, **cell_for(component), cache=False, jobs=1).iloc[0]
    assert row.status == ("ok" if component.is_available else "skipped"), row.reason
    if component.is_available:
        ranked = "rank10" if component.role == "searcher" else "map"
        assert 0 < row[ranked if row.task == "retrieval" else row.ranked_by] <= 1


def travelled(thing):
    return pickle.loads(cloudpickle.dumps(thing))


def fitted(component, faces, order=slice(None), metric=None):
    """A function from the rows of test faces to what the method says of each, once it is fitted."""
    train, gallery = np.flatnonzero(faces.person < 6)[order], np.flatnonzero(faces.person >= 6)[::2]
    images, points, labels = faces.samples, faces.landmarks, faces.person
    cell = cell_for(component)
    chain = Chain(travelled(parse(cell["rep"], "representation")), seed=3)
    known = [images[train].astype(np.float32), labels[train], points[train]]
    with unchanged(*known):
        chain.fit(*known)

    def encoded(chain, rows):
        given = [images[rows].astype(np.float32), points[rows]]
        with unchanged(*given):
            values = chain.transform(*given)
        return features_of(chain, values, given[0].__getitem__, images.shape[1:], given[1])

    if component.kind == "representation":
        return lambda rows: encoded(chain, rows).values
    stages = Stages.of(travelled(parse(metric or cell["metric"], "metric")))
    examples = encoded(chain, train)
    with unchanged(examples.values):
        learned = learn(stages.learning, examples, labels[train], seed=3)

    def answer(rows):
        queries, known = (learned.apply(encoded(chain, some)) for some in (rows, gallery))
        with unchanged(queries.values, known.values):
            if component.role == "classifier":
                return np.c_[decide(*fit_classifier(stages, known, labels[gallery], queries, 3))]
            if component.role == "clusterer":  # sees all faces at once, and names clusters freely
                found = build(stages.decision, known, 3).fit_predict(known.values, 4)
                return np.tile(found == found[0], (len(rows), 1))
            whole, _ = space(stages, queries, known, (rows, gallery), seed=3)
            if component.role == "grouper":
                tree = build(stages.decision, known, 3).hierarchy(whole, None)
                return np.tile(tree.cut(np.median(tree.height)), (len(rows), 1))
            return whole.distance.pairwise(whole.queries, whole.gallery)

    return answer


@contextmanager
def unchanged(*arrays):
    copies = [array.copy() for array in arrays]
    yield
    assert all(map(np.array_equal, arrays, copies)), "it changed its input"


def check_promises(component, faces):
    rows = np.flatnonzero(faces.person >= 6)[1::2]
    answer = fitted(component, faces)
    expected = answer(rows)
    assert np.array_equal(fitted(component, faces)(rows), expected), "the seed does not settle it"
    assert np.array_equal(travelled(answer)(rows), expected), "it does not survive a worker"
    order = np.random.default_rng(0).permutation(len(rows))
    assert close(answer(rows[order]), expected[order]), "it depends on the order of the rows"
    if not component.is_random and component.name not in SAMPLES_BY_POSITION:
        if metric := SOLVED_CLOSELY.get(component.name):
            expected = fitted(component, faces, metric=metric)(rows)
        other = fitted(component, faces, np.random.default_rng(0).permutation(36), metric)(rows)
        # Features may come out in another order, so it is their distances that must agree.
        assert close(pdist(other), pdist(expected)), "it depends on the order of the training faces"


def close(a, b):
    return np.linalg.norm(np.subtract(a, b, dtype=float)) <= 1e-3 * np.linalg.norm(b)


@pytest.mark.parametrize("component", [c for c in METHODS if c.is_available], ids=named)
def test_it_keeps_the_promises_of_a_method(component, faces):
    check_promises(component, faces)


class Sound:
    offset = 0.0

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X + self.offset


class InPlace(Sound):
    def transform(self, X):
        return np.sqrt(X, out=X)


class Unseeded(Sound):
    def fit(self, X, y):
        self.offset = np.random.default_rng().random()


class Forgetful(Sound):
    def fit(self, X, y):
        self.offset = 1.0

    def __getstate__(self):
        return {}


class Running(Sound):
    def transform(self, X):
        return X.cumsum(axis=0)


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [(InPlace, "input"), (Unseeded, "seed"), (Forgetful, "worker"), (Running, "order")],
)
def test_each_broken_promise_is_caught(faulty, complaint, faces, monkeypatch):
    bench.representation("faulty")(faulty)
    monkeypatch.setattr(Component, "is_built_in", True)  # which get no copy of their input
    with pytest.raises(AssertionError, match=complaint):
        check_promises(lookup("representation", "faulty"), faces)


class Fisherfaces(LinearDiscriminantAnalysis):
    pass


def test_a_class_with_several_roles_must_state_one():
    with pytest.raises(bench.InputError, match='role="classifier" or role="map"'):
        bench.metric(Fisherfaces)
    assert "fisherfaces" not in map(named, components())


def test_a_stated_role_is_used(faces):
    bench.metric(role="map")(Fisherfaces)
    row = bench.run(data=faces, rep="pca", metric="fisherfaces").iloc[0]
    assert (row.task, row.status, row.notes) == ("retrieval", "ok", "")


@pytest.mark.parametrize(
    ("decorator", "thing", "role", "message"),
    [
        (bench.metric, Sound, "classifier", "fit and predict"),
        (bench.metric, Sound, "mapping", "only: distance, rerank"),
        (bench.metric, named, "map", "only: distance"),
        (bench.representation, Sound, "map", "only: representation"),
    ],
)
def test_a_role_that_does_not_fit_is_refused(decorator, thing, role, message):
    with pytest.raises(bench.InputError, match=message):
        decorator(role=role)(thing)


@pytest.mark.parametrize("name", ["weights_", "components_", "group_weights_"])
@pytest.mark.parametrize("value", [np.ones((3, 5)), {"layer": 1}, np.full(644, np.nan)])
def test_a_methods_own_attributes_cost_it_nothing(name, value, faces):
    bench.metric("own")(type("Own", (Sound,), {name: value}))
    table = bench.run(data=faces, metric=["own", "l2"], jobs=1)
    assert set(table.status) == {"ok"}
    assert table["map"].nunique() == 1


@pytest.mark.parametrize("component", [c for c in METHODS if c.learned], ids=named)
def test_a_learned_method_is_skipped_without_training_faces(component, faces):
    cell = cell_for(component) | {"protocol": "leave_one_out"}
    row = bench.run(data=faces, **cell, jobs=1).iloc[0]
    assert row.status == "skipped"
    assert "training" in row.reason or not component.is_available


@pytest.mark.parametrize("component", [c for c in METHODS if c.images], ids=named)
def test_an_image_step_is_skipped_on_embeddings(component, faces):
    embeddings = np.random.default_rng(0).normal(size=(len(faces), 7))
    row = bench.run(data=(embeddings, faces.labels), **cell_for(component), jobs=1).iloc[0]
    assert row.status == "skipped"
    assert ("image" if component.is_available else "extra") in row.reason


@pytest.mark.parametrize("component", [c for c in METHODS if c.fixed and c.is_available], ids=named)
def test_a_fixed_step_ignores_the_training_faces(component, faces):
    spec, given = parse(cell_for(component)["rep"], "representation"), faces.landmarks
    none, some = (
        Chain(spec, 0).fit(faces.samples[:n], faces.person[:n], given[:n]) for n in (0, 12)
    )
    test = faces.samples[-3:], given[-3:]
    np.testing.assert_array_equal(none.transform(*test), some.transform(*test))


@pytest.mark.parametrize("component", PROTOCOLS, ids=named)
def test_a_protocol_never_trains_on_a_query(component, faces):
    marked = replace(faces, columns={"split": np.tile(["train", "query", "gallery"], 24)})
    for split in component.build({}, seed=0)(marked):
        task_of(split).check(marked, split)
        assert not np.intersect1d(split.train, split.query).size


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(bench.InputError, match="built-in"):
        bench.metric("l2")(lambda queries, gallery: queries @ gallery.T)


PLAIN_RUN = """
import sys
import numpy as np
import bench.metrics.fitting, bench.metrics.quantize, bench.representations.chain
from bench.registry import components, lookup

lookup("representation", "raw"), lookup("protocol", "pairs"), lookup("protocol", "disjoint")
for name in ("cosine", "l2"):
    lookup("metric", name).build({}, 0).paired(np.eye(3), np.ones((3, 3)))
print(*sys.modules)
print(len(components()))
"""


def test_a_plain_run_imports_only_the_methods_that_it_names():
    printed = subprocess.check_output([sys.executable, "-c", PLAIN_RUN], text=True)
    modules, count = printed.splitlines()
    heavy = {"sklearn", "skimage", "numba", "ilmnn", "bench.representations.lbp"}
    heavy |= {f"scipy.{part}" for part in ("stats", "linalg", "spatial", "ndimage")}
    assert not heavy & set(modules.split())
    assert int(count) == sum(component.is_built_in for component in EVERYTHING)
