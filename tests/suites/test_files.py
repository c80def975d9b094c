import pytest

import bench
from bench.running.plan import Plan
from bench.suites.files import built_in_suites, read_suite

CLEAN = 'title = "Mine"\nrepresentations = ["raw", "pca(dim=[2, 3])"]\nmetrics = ["l1"]\n'


def cells(path):
    return [(str(c.representation), str(c.metric)) for c in Plan(read_suite(path)[0]).cells]


@pytest.mark.parametrize("name", built_in_suites())
def test_every_published_figure_has_its_cells(name):
    suite, published = read_suite(name)
    assert suite.description
    found = Plan(suite).published(published) if not suite.gathers else []
    assert len(found) == sum(len(row.values) for row in published.figures)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("metrics", "Metrics").replace("l1", "L1"),
        CLEAN.replace('["l1"]', '"l1"'),
        CLEAN.replace('"raw"', '"raw", "raw()"'),
    ],
)
def test_a_suite_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    assert cells(tmp_path / "mine.toml") == [
        ("raw", "l1"),
        ("pca(dim=2)", "l1"),
        ("pca(dim=3)", "l1"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no representations"),
        (CLEAN.replace("metrics", "metric").encode(), "Did you mean 'metrics'"),
        (CLEAN.encode() + b"METRICS = ['l2']", "twice"),
        (CLEAN.encode() + b"repeats = 0", "repeats"),
        (CLEAN.encode() + b"[[experiments]]\nreps = []", "experiments: 1: unknown key 'reps'"),
        (CLEAN.encode() + b"protocol = 'disjoint | kfold'", "do not chain"),
        (CLEAN.encode() + b"protocol = 'disjoint(train=tune(1, 2))'", "cannot be tuned"),
        (CLEAN.encode() + b"published = 'absent.toml'", "Cannot read"),
        (CLEAN.encode()[:-3], "not valid TOML"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"#" * 2**21, "limit"),
    ],
    ids=range(11),
)
def test_a_bad_suite_names_its_fault(tmp_path, content, message):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(bench.InputError, match=message):
        cells(tmp_path / "bad.toml")


def test_a_suite_finds_its_data_beside_it(few_faces_file):
    suite = few_faces_file.with_name("mine.toml")
    suite.write_text('data = "few.npz"\nrepresentations = "raw"\nmetrics = "l1"')
    assert bench.run(suite).queries[0] == 72


def test_flags_replace_a_suites_own_values_in_every_experiment(few_faces):
    table = bench.run("robustness", data=few_faces, metric="l1", protocol="disjoint", jobs=1)
    assert set(zip(table.protocol, table.metric, strict=True)) == {("disjoint", "l1")}
    assert len(table) == 2
