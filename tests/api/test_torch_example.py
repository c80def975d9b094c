import runpy
from pathlib import Path

import numpy as np
import pytest

import bench

EXAMPLE = Path(__file__).parents[2] / "examples" / "torch_model.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


def test_a_model_is_put_in_eval_mode_and_gets_batches_of_planes(example):
    class Model:
        training = True

        def eval(self):
            self.training = False

        def __call__(self, batch):
            assert not self.training
            assert len(batch) <= 2
            return batch[:, :, 0, 0]

    photos = np.random.default_rng(0).integers(0, 256, (5, 6, 4, 3), np.uint8)
    vectors = example["embed"](Model(), photos, batch_size=2)
    np.testing.assert_allclose(vectors, photos[:, 0, 0] / 127.5 - 1, atol=1e-6)


@pytest.mark.slow
def test_it_reaches_a_verdict_with_each_models_own_score(example, tmp_path, capsys):
    table = example["main"](tmp_path / "run").set_index("representation")
    faces = bench.load("orl")
    for name, model in example["my_models"](faces.samples[0].size).items():
        vectors = example["embed"](model, faces.samples)
        alone = bench.run(data=(vectors, faces.labels), metric="cosine", protocol="disjoint")
        assert table["map"][name] == alone["map"][0]
    assert not table.ties_best["narrow"]
    assert f"Recommended: {table.recommended.idxmax()}" in capsys.readouterr().out
    assert (tmp_path / "run" / "report.html").is_file()
