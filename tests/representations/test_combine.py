import numpy as np
import pytest
from numpy.testing import assert_allclose

import bench
from bench.errors import InputError
from bench.representations.landmarks import TEMPLATE


def test_mirror_is_the_mean_over_both_images(features, images):
    both = features("hog | sqrt", images) + features("hog | sqrt", images[:, :, ::-1])
    assert_allclose(features("mirror(hog | sqrt)", images), both / 2, rtol=1e-6)
    assert features("mirror", np.uint8([[[255, 251]]])).tolist() == [[253, 253]]


@pytest.mark.parametrize("training", [0, 3])
def test_mirror_swaps_left_and_right_landmarks(training, fit, features, noise):
    points = np.tile(np.array(list(TEMPLATE.values())) * [23, 28] - 0.5, (3, 1, 1))
    chain = fit("mirror(patches)", noise[:training], landmarks=points[:training])
    assert_allclose(chain.transform(noise, points), features("mirror(patches)", noise), atol=1e-5)


def test_fused_parts_have_equal_spread_on_the_training_faces(fit, features, images):
    chain = fit("fuse(histogram(bins=4, grid=(1, 2)), l2norm | pca(dim=99))", images)
    first, second = np.split(chain.transform(images), [8], axis=1)
    assert_allclose([first.var(axis=0).sum(), second.var(axis=0).sum()], 1, rtol=1e-5)
    assert chain.segments_ == (4, 4, 23)
    assert "reduced to 23" in chain.notes_[0]


def test_fusing_by_length_needs_no_training_faces(fit, features, images):
    expected = np.hstack([features("lbp | l2norm", images), features("l2norm", images)])
    assert_allclose(features("fuse(lbp, raw, scale='length')", images), expected)
    untrained = fit("fuse(lbp, raw)", images[:0])
    assert_allclose(untrained.transform(images), expected)
    assert "unit length" in untrained.notes_[0]


def test_fuse_takes_vectors(features):
    X = np.random.default_rng(0).normal(size=(20, 5))
    assert features("fuse(raw, pca(dim=2))", X).shape == (20, 7)


@pytest.mark.parametrize("spec", ["raw | fuse(hog, lbp | sqrt)", "mirror(fuse(hog, raw)) | l2norm"])
def test_a_settled_spec_needs_no_training_faces(spec, fit, images):
    fitted = fit(spec, images)
    again = fit(str(fitted.settled()), images[:0])
    assert_allclose(again.transform(images), fitted.transform(images))
    with pytest.raises(InputError, match="2 parts"):
        fit("fuse(hog, raw, scale=(1, 2, 3))", images)


def test_fused_features_are_saved_without_a_pickle(few_faces, tmp_path):
    pipeline, some = bench.fit(few_faces, rep="fuse(hog, lbp | sqrt) | pca"), few_faces[0][:5]
    pipeline.save(tmp_path / "fused.npz")
    loaded = bench.load_pipeline(tmp_path / "fused.npz")
    assert_allclose(loaded.distances(some, some), pipeline.distances(some, some), atol=1e-4)
