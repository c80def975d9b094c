"""Scores from a trial's arrays as a run folder names them."""

from bench.ranking.searcher import ExactSearcher, Search
from bench.results.run import read_runs
from bench.tasks.ranked import Ranked
from bench.tasks.task import task_named
from bench.tasks.verification import verify

_UNREAD = dict.fromkeys(("distances", "tied", "confidence"))


def query_scores(name, arrays, person, ranks=()):
    task = task_named(name)
    return task.scores(task.outcome.of(_UNREAD | arrays), person, ranks)


def main_score(name, arrays, person):
    task = task_named(name)
    return task.merit(task.outcome.of(_UNREAD | arrays), person)


def pair_arrays(space, *people, **cameras):
    search = Search(space, *people, **cameras)
    ranked = Ranked(queries=space.query_rows, **vars(ExactSearcher().rank(search)))
    return verify(search, ranked)[0].arrays()


def read_run(folder):
    [run] = read_runs(folder)
    return run
