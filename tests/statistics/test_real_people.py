"""The statistics' promises on LFW, where one person has 530 photos and most have one."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.advice.groups import group_sentences
from bench.results.groups import group_rates
from tests.statistics.real_people import (
    Counts,
    counts_of,
    covered,
    differing,
    groups_covered,
    lfw,
    noisier_named,
)
from tests.tasks.stored import read_run

pytestmark = pytest.mark.slow


def test_dealt_counts_are_those_of_a_run(real_data, tmp_path):
    person, features = lfw(real_data)
    person, X = person[person < 300], features["dlib"][person < 300].astype(float)
    group, counts = np.arange(300) % 3, Counts(person, X, limit=0.6)
    options = {"protocol": "verification(train=0)", "metric": "l2", "threshold": 0.6, "jobs": 1}
    bench.run(data=(X, person), group=group[person], out=tmp_path, **options)
    dealt = pd.DataFrame(counts.tables(group, ["verification"])["verification"])
    dealt = dealt.select_dtypes("number")
    np.testing.assert_allclose(dealt, group_rates(read_run(tmp_path))[dealt.columns])


@pytest.mark.parametrize("groups", [4, 10, 20])
def test_groups_dealt_at_random_seldom_differ(real_data, groups):
    dealt = counts_of(real_data, "dlib", 128).dealt(groups, 200)
    assert differing(dealt) <= 0.07
    for one in sorted(dealt, key=lambda one: differing([one]))[-10:]:
        said = [group_sentences(pd.DataFrame(table), differing=True) for table in one.values()]
        assert any(said) == differing([one])
    for task, rate in (("verification", "fmr"), ("verification", "fnmr"), ("open_set", "fnir")):
        assert groups_covered(dealt, task, rate) >= 0.95


@pytest.mark.parametrize(("groups", "bad"), [(4, 1), (10, 2), (20, 1)])
def test_groups_with_noisier_embeddings_are_named(real_data, groups, bad):
    named, wrongly = noisier_named(real_data, groups, 20, noise=0.4, bad=bad)
    assert named >= 0.95
    assert wrongly <= 0.05


def test_intervals_cover_for_people_drawn_at_random(real_data):
    """With 16 of their dimensions, the networks make enough errors to test an interval."""
    shares = np.array([*covered(real_data, people=100, draws=100, dim=16).values()])
    assert shares.min() >= 0.88
    assert shares.mean(axis=0).min() >= 0.95
