"""Saves pipelines of every stored form, with the distances that the release gave for each."""

import contextlib
import io
import json
import pickle
from pathlib import Path

import cloudpickle

import bench

SPECS = {
    "fixed": ("equalize", "l1"),
    "pickled_lda": ("histogram(bins=16)", "lda"),
    "reranked": ("l2norm", "cosine | k_reciprocal"),
    "pickled_descriptors": ("mirror(lbp(grid=(1, 1)) | pca(dim=4))", "l2"),
    "pickled_clusters": ("histogram(bins=16) | cluster_softmax(clusters=4)", "lmnn | smoothing"),
    "pickled_invariant": ("pca(dim=4) | l2norm", "ilmnn | trajectory"),
    "pickled_bayesian": ("pca(dim=4) | l2norm", "joint_bayesian"),
}

faces = bench.load("../format1/faces.npz")
distances = {}
for name, (rep, metric) in SPECS.items():
    bench.fit(faces, rep=rep, metric=metric, cache=False).save(path := f"pipelines/{name}.npz")
    loaded = bench.load_pipeline(path, allow_pickle=True)
    distances[name] = loaded.distances(faces.samples[:2], faces.samples[2:20]).tolist()
Path("pipelines/distances.json").write_text(json.dumps(distances))


class Noting(pickle.Unpickler):
    def find_class(self, module, name):
        names.add(f"{module} {name}")
        return super().find_class(module, name)


# Every class and function of ours that such a pickle can name.
names = set()
for method in bench.methods().query("kind in ['representation', 'metric']").itertuples():
    with contextlib.suppress(bench.InputError):
        spec = method.name + "(raw)" * ("a, ..." in method.signature)
        given = {"rep" if method.kind == "representation" else "metric": spec}
        Noting(
            io.BytesIO(cloudpickle.dumps(bench.fit(faces, cache=False, **given)._matcher))
        ).load()
ours = sorted(name for name in names if name.startswith(("bench", "ilmnn")))
Path("pipelines/names.txt").write_text("\n".join(ours) + "\n")
