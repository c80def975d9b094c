"""The first screen, as it reads without scripts."""

import re
from pathlib import Path

from bench.advice.answer import answer, verdict_of
from bench.results.run import read_runs
from bench.results.table import results_table


def test_it_says_which_one_and_how_sure(crossed, written):
    run = crossed.run(comparison="best_set")
    pick = results_table(run).query("recommended").iloc[0]
    words = written(run).words
    advice = verdict_of(run, 0)
    assert " ".join([advice.headline, *advice.reasons]) in words
    assert (
        f"{pick['map']:.3f} mAP 95 % interval {pick['map_low']:.3f}–{pick['map_high']:.3f} "
        f"Rank-1 {pick['rank1']:.3f} Rank-10 {pick['rank10']:.3f}"
    ) in words
    assert f"{pick['representation']} × {pick['metric']} recommended" in words
    assert "toy: 60 faces of 12 people, 20 × 16 pixels each. Divided by disjoint." in words
    assert "The best, and 1 that cannot be told from it" in words
    assert "raw × l2" in words.partition("Measurably behind")[2]
    assert "Holm" not in words


def test_a_stored_run_is_explained_by_the_test_that_it_used(written):
    (run,) = read_runs(Path(__file__).parents[1] / "released/format1/runs/tuned")
    words = written(run).words
    assert "Holm" in words
    assert " ".join(answer([run]).reasons) in words


def test_at_chance_nothing_is_called_the_best(builder, written):
    toy = builder()
    for metric in ("l1", "l2", "cosine"):
        toy.cell("raw", metric, 1000)
    first_screen = written(toy.run(comparison="best_set")).words.partition("Side by side Pipe")[0]
    assert "No winner." in first_screen
    assert "The highest scores, beside chance" in first_screen
    assert not re.search("recommended|Use raw|cannot be told from it", first_screen)


def test_cells_chosen_on_validation_stand_beside_the_recommendation(builder, written):
    toy = builder()
    toy.cell("raw", "l2", 0.3)
    toy.cell("hog", "wccn | smoothing", 0.8, selected=True, uses_gallery=True)
    toy.cell("hog", "wccn", 1.0, selected=True)
    words = written(toy.run()).words
    assert "Chosen on validation, without re-ranking hog × wccn 0." in words
    assert "with re-ranking hog × wccn | smoothing uses the gallery" in words


def test_it_says_what_holds_on_average(builder, written):
    toy = builder(people=20)
    for representation in ("raw", "lbp"):
        for metric, noise in {"l2": 1.0, "lda": 0.4, "emd": 3.0}.items():
            toy.cell(representation, metric, noise)
    scores = results_table(toy.run()).groupby("metric")["map"].mean()
    words = written(toy.run()).words
    assert f"The metric lda beats l2 on average: mAP +{scores['lda'] - scores['l2']:.3f} (" in words
    assert "Clearly worse than l2: emd." in words


def test_several_datasets_get_one_sentence_on_all(builder, written):
    runs = []
    for name in ("first", "second"):
        toy = builder(name=name)
        toy.cell("raw", "l2", 2.0)
        toy.cell("lbp", "l2", 0.3)
        runs.append(toy.run(comparison="best_set"))
    assert "Use lbp × l2. It is the choice in both conditions." in written(*runs).words


def test_a_best_that_uses_the_gallery_is_followed_by_the_best_that_does_not(builder, written):
    toy = builder()
    toy.cell("hog", "smoothing", 0.3, uses_gallery=True)
    toy.cell("hog", "l2", 1.0)
    assert "Best without re-ranking hog × l2" in written(toy.run()).words


def test_each_protocol_has_its_own_verdict(builder, written):
    toy = builder()
    for protocol, (first, second) in {"closed": (0.3, 2), "disjoint": (2, 0.6)}.items():
        toy.cell("raw", "l1", first, protocol=protocol)
        toy.cell("raw", "l2", second, protocol=protocol)
    closed, _, disjoint = written(toy.run()).words.partition("Divided by closed.")
    assert 0 < closed.index("The 2 conditions disagree") < closed.index("Use raw × l1.")
    assert "Use raw × l2." in disjoint


def test_warnings_notes_credit_and_command_are_shown(builder, written):
    toy = builder()
    toy.data.warnings, toy.data.credit = ["a.png and b.png are identical."], "The Toy Laboratory"
    toy.cell("raw", "lmnn", trial={"notes": ["Fitted on 30 of the 60 training faces."]})
    words = written(toy.run()).words
    first_screen = words.partition("Leaderboard Under")[0]
    assert "a.png and b.png are identical." in first_screen
    assert "Fitted on 30 of the 60 training faces." in first_screen
    assert "The Toy Laboratory" in words
    assert "python -m bench run --suite toy" in words


def test_a_run_with_nothing_scored_says_so(builder, written):
    toy = builder()
    toy.cell("raw", "chi2", status="skipped", reason="signed features")
    assert "No pipeline was scored" in written(toy.run()).words


def test_a_sweep_is_one_contender_and_the_baseline_is_always_listed(builder, written):
    toy = builder()
    sharp = toy.ranking(0.5)
    for metric in ("lda", "nca"):
        sweep = (toy.cell("pca", f"{metric}(dim={d})", arrays=sharp) for d in range(9))
        toy.experiment(metric, {cell: {"x.dim": cell} for cell in sweep})
    for bins in range(6):
        toy.cell(f"lbp(bins={bins})", "l1", arrays=sharp)
    toy.cell("raw", "l1", 2.0)
    toy.cell("raw", "l2", 3.0)
    words = written(toy.run()).words
    tied, _, rest = words.partition("The best, and 23 ")[2].partition("For comparison")
    assert (tied.count("lda("), tied.count("nca("), tied.count("lbp(")) == (1, 1, 5)
    assert "7 shown" in tied
    assert rest.startswith(", the data as it came raw × l2")
    assert "With 12 test people, few pipelines can be told apart." in rest


def test_methods_are_explained(crossed, written):
    words = written(crossed.run(methods={"lda": "Parts the people's means."})).words
    assert "lda Parts the people&#39;s means." in words
