import numpy as np
import pytest

from bench import errors
from bench.data.faces import Faces
from bench.protocols.describe import describe
from bench.protocols.divisions import holdout, leave_one_out, verification
from bench.protocols.split import Split
from bench.results.cautions import cautions
from bench.results.manifest import Experiment, Point, Series
from tests.results.made_up import FACES, blurred, run_of
from tests.statistics.simulation import World

ONE, APART = {"a": blurred(0.5)}, {"bad": blurred(2), "poor": blurred(1), "good": blurred(0)}
PERFECT = np.eye(20)[FACES.person]
LONER = Faces(FACES.samples, np.append(FACES.labels[:-1], "loner"))
MANY = World(people=100, noise=0.37).draw(np.random.default_rng(0))
FEW = World(people=3, noise=2).draw(np.random.default_rng(0))
TWO = World(people=2, noise=2).draw(np.random.default_rng(0))


def _not_enrolled(faces):
    return [Split(np.arange(0), np.arange(0, 200, 2), np.arange(11, 200, 2))]


def _swept():
    series = Series(
        protocol="", representation="", metric="", points=[Point(cell=1), Point(cell=2)]
    )
    return run_of(APART, experiments=[Experiment(series=[series])])


def _with_failures():
    run = run_of(ONE)
    run.manifest.data.failures = 50
    return run


SAID = {
    "5 of 100 queries are not scored": ("Data", lambda: run_of(ONE, protocol=_not_enrolled)),
    "50 of 250 photos with no face": ("Data", _with_failures),
    "Odd.": ("Data", lambda: run_of(ONE, Faces(FACES.samples, FACES.labels, warnings=("Odd.",)))),
    "are scored (3)": ("Sample", lambda: run_of({"a": FEW.samples}, FEW, holdout)),
    "too easy": ("Sample", lambda: run_of({"a": PERFECT, "b": PERFECT})),
    "TAR at 1 % FAR takes more": (
        "Sample",
        lambda: run_of({"a": TWO.samples}, TWO, lambda faces: verification(faces, train=0)),
    ),
    "sweep's peak": ("Selection", _swept),
    "best of several": (
        "Selection",
        lambda: run_of({str(n): blurred(n) for n in (0, 0.001, 0.002)}),
    ),
    "that of flat × l2": ("Method", lambda: run_of({"flat": np.zeros((200, 2))})),
    "that of coarse × l2": ("Method", lambda: run_of({"coarse": np.round(FACES.samples[:, :3])})),
    "only a sample": ("Method", lambda: run_of(ONE, trial={"subsampled": True})),
}
SILENT = {
    "a sound run": lambda: run_of(ONE),
    "a clear winner": lambda: run_of(APART),
    "two perfect among others": lambda: run_of(APART | {"a": PERFECT, "b": PERFECT}),
    "one perfect, with nothing to rank": lambda: run_of({"a": PERFECT}),
    "level, on errors enough to show it": lambda: run_of(
        {"a": MANY.samples, "b": MANY.samples}, MANY
    ),
    "a rate that is not shown": lambda: run_of(ONE, protocol=verification),
    "a distractor": lambda: run_of(ONE, LONER),
}


@pytest.mark.parametrize("words", SAID)
def test_what_a_reader_must_know_is_said(words):
    kind, make = SAID[words]
    [caution] = (one for one in cautions(make()) if words in str(one))
    assert type(caution) is getattr(errors, f"{kind}Caution")


@pytest.mark.parametrize("case", SILENT)
def test_nothing_else_is(case):
    assert cautions(SILENT[case]()) == []


def test_distractors_are_counted_where_the_split_is_described():
    assert describe(LONER, leave_one_out(LONER), "query", False).endswith(
        "1 query has no match to find."
    )
