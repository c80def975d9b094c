"""The faces chosen for a cell, against plain loops over its stored ranks."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from bench.report.boards import boards_of
from bench.report.examples import mistaken_pairs
from bench.tasks.ranked import NOT_FOUND


def average_precisions(arrays):
    ranks = (arrays["ranks"][start:end] for start, end in pairwise(arrays["offsets"]))
    return np.array([np.mean([(n + 1) / rank for n, rank in enumerate(own)]) for own in ranks])


def test_worst_and_best_queries_show_their_own_neighbours(crossed, written):
    arrays = crossed.arrays[0, 0]
    precision = average_precisions(arrays)
    examples = written(crossed.run()).cells[0]["examples"]
    assert examples["worst"][0]["query"] == precision.argmin()
    assert precision[examples["best"][0]["query"]] == precision.max()
    assert len({crossed.person[shown["query"]] for shown in examples["worst"]}) == 4
    for shown in examples["worst"] + examples["best"]:
        query = shown["query"]
        assert shown["found"] == arrays["neighbours"][query].tolist()
        assert shown["first"] == arrays["ranks"][arrays["offsets"][query]]
        assert shown["matches"] == 4
        assert shown["score"] == pytest.approx(precision[query], abs=6e-4)


def test_hardest_people_and_confused_pairs(crossed, written):
    arrays, person = crossed.arrays[0, 0], crossed.person
    examples = written(crossed.run()).cells[0]["examples"]
    by_person = average_precisions(arrays).reshape(12, 5).mean(axis=1)
    hardest = [person[shown["face"]] for shown in examples["hardest"]]
    assert hardest == by_person.argsort()[:8].tolist()

    pairs = Counter()
    for own, found in zip(person, person[arrays["neighbours"]], strict=True):
        # Each query has four true matches, so a wrong face among the first four displaces one.
        pairs.update([frozenset([own, other]) for other in found[:4] if other != own][:1])
    shown = {frozenset(person[pair["faces"]]): pair["count"] for pair in examples["confused"]}
    assert list(shown.values()) == sorted(pairs.values(), reverse=True)[:5]
    assert shown.items() <= pairs.items()


def test_wins_and_losses_pair_the_same_query_of_the_same_split(builder, written):
    toy = builder()
    low, high = toy.rows[:40], toy.rows[20:]
    leader = [toy.ranking(0.8, rows, rows) for rows in (low, high)]
    other = [toy.ranking(1.1, rows, rows) for rows in (low, high)]
    toy.cell("raw", "l1", arrays=other)
    toy.cell("raw", "l2", arrays=leader)
    own, rival = (np.concatenate([*map(average_precisions, each)]) for each in (other, leader))
    cells = written(toy.run()).cells
    duel = cells[0]["duel"]
    assert (duel["rival"], cells[1]["duel"]["rival"]) == (1, 0)
    assert (duel["won"], duel["lost"]) == (np.sum(own > rival + 1e-9), np.sum(own < rival - 1e-9))
    for kind, pick in (("wins", np.argmax), ("losses", np.argmin)):
        mine, theirs = duel[kind][0]
        assert mine["query"] == theirs["query"] == np.append(low, high)[pick(own - rival)]


def test_queries_without_a_match_are_neither_worst_nor_confused(builder, written):
    toy = builder()
    toy.cell("raw", "l2", task="open_set", protocol="open_set")
    arrays = toy.arrays[0, 0]
    examples = written(toy.run()).cells[0]["examples"]
    queries = [shown["query"] for shown in examples["worst"]]
    queries += [pair["faces"][0] for pair in examples["confused"]]
    assert set(toy.person[queries] % 2) == {0}
    stranger = toy.person[arrays["queries"]] % 2 == 1
    closest = arrays["queries"][stranger][arrays["distances"][stranger, 0].argmin()]
    assert examples["strangers"][0]["query"] == closest


def test_a_classifier_shows_its_surest_mistake_first(builder, written):
    toy = builder()
    toy.cell("raw", "svm", task="classification")
    arrays = toy.arrays[0, 0]
    surest = np.where(arrays["predicted"] != toy.person, arrays["confidence"], -np.inf).argmax()
    worst = written(toy.run()).cells[0]["examples"]["worst"][0]
    assert worst == {"query": surest, "predicted": arrays["predicted"][surest]}


def test_a_classifier_confuses_people_by_its_answers(builder, written):
    toy = builder()
    predicted = toy.person.copy()
    predicted[[0, 1, 35, 59]] = 7, 7, 0, 2
    answers = {"queries": toy.rows, "predicted": predicted, "confidence": np.ones(60)}
    toy.cell("raw", "svm", task="classification", arrays=answers)
    confused = written(toy.run()).cells[0]["examples"]["confused"]
    assert [(toy.person[p["faces"]].tolist(), p["count"]) for p in confused] == [
        ([0, 7], 3),
        ([11, 2], 1),
    ]


def test_the_leader_is_not_set_against_its_twin(crossed, written):
    cells = written(crossed.run()).cells
    assert cells[1]["rank"] == cells[2]["rank"]
    assert [cell["duel"]["rival"] for cell in cells[:4]] == [1, 3, 1, 1]


def test_a_pair_list_shows_its_worst_mistakes_first():
    pairs = SimpleNamespace(
        sides=np.arange(12).reshape(2, 6),
        same=np.array([True, True, True, False, False, False]),
        distance=np.array([0.5, 0.7, 0.9, 0.5, 0.1, 0.8]),
        limit=np.full(6, 0.5),
    )
    found = mistaken_pairs(pairs)
    assert [pair["faces"] for pair in found["accepts"]["shown"]] == [[4, 10], [3, 9]]
    assert [pair["faces"] for pair in found["rejects"]["shown"]] == [[2, 8], [1, 7]]


def test_a_match_that_an_index_missed_has_no_rank(builder, written):
    toy = builder()
    ranking = toy.ranking(1.5)
    ranking["ranks"][ranking["ranks"] > 10] = NOT_FOUND
    toy.cell("raw", "l2 | hnsw", arrays=ranking | {"depth": np.array(10)})
    run = written(toy.run()).runs[0]
    assert boards_of([toy.run()])[0].main == "rank1"
    assert run["cells"][0]["examples"]["worst"][0].get("first") is None
