"""The first screen, as it reads without scripts."""

from bench.results.table import results_table


def test_it_names_the_best_with_its_interval_and_the_cheapest_equal(crossed, written):
    run = crossed.run()
    best = results_table(run).iloc[1]
    words = written(run).words
    assert "toy: 60 faces of 12 people, 20 × 16 pixels each. Divided by disjoint." in words
    assert (
        f"Best on the test set raw × lda {best['map']:.3f} mAP "
        f"95 % interval {best['map_low']:.3f}–{best['map_high']:.3f} "
        f"Rank-1 {best['rank1']:.3f} Rank-10 {best['rank10']:.3f} The best of 4 scores"
    ) in words
    assert "Cheapest that cannot be told from the best lbp × l2" in words
    assert "0.6 s for features, fit and queries, against 9.4 s for the best." in words
    assert "The best, and 1 that cannot be told from it" in words
    assert "raw × l2" in words.partition("Measurably behind")[2]


def test_selected_cells_come_before_the_best_on_test(builder, written):
    toy = builder()
    toy.cell("raw", "l2", 0.3)
    toy.cell("hog", "wccn | smoothing", 0.8, selected=True, uses_gallery=True)
    toy.cell("hog", "wccn", 1.0, selected=True)
    words = written(toy.run()).words
    places = [
        words.index("Chosen on validation, without re-ranking hog × wccn 0."),
        words.index("with re-ranking hog × wccn | smoothing uses the gallery"),
        words.index("Best on the test set raw × l2"),
    ]
    assert places == sorted(places)


def test_a_best_that_uses_the_gallery_is_followed_by_the_best_that_does_not(builder, written):
    toy = builder()
    toy.cell("hog", "smoothing", 0.3, uses_gallery=True)
    toy.cell("hog", "l2", 1.0)
    assert "Best without re-ranking hog × l2" in written(toy.run()).words


def test_each_protocol_has_its_own_verdict(builder, written):
    toy = builder()
    for protocol, (first, second) in {"kfold": (0.3, 2), "disjoint": (2, 0.6)}.items():
        toy.cell("raw", "l1", first, protocol=protocol)
        toy.cell("raw", "l2", second, protocol=protocol)
    kfold, _, disjoint = written(toy.run()).words.partition("Divided by disjoint.")
    assert "Best on the test set raw × l1" in kfold
    assert "Best on the test set raw × l2" in disjoint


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


def test_a_best_that_is_also_the_cheapest_is_named_once(builder, written):
    toy = builder()
    sharp = toy.ranking(0.5)
    toy.cell("raw", "l2", arrays=sharp)
    toy.cell("raw", "lda", arrays=sharp, trial={"fit_seconds": 9.0})
    words = written(toy.run()).words
    assert "At 0.6 s, it is also the cheapest" in words
    assert "Cheapest that" not in words


def test_the_cheapest_equal_says_how_far_behind_it_is(builder, written):
    toy = builder()
    toy.cell("raw", "lda", 0.9, trial={"fit_seconds": 9.0})
    toy.cell("raw", "l2", 1.0)
    table = results_table(toy.run())
    gap = table["map"].round(3).diff().abs()[1]
    assert table["ties_best"].all()
    assert f"It is {gap:.3f} behind" in written(toy.run()).words


def test_methods_are_explained(crossed, written):
    words = written(crossed.run(methods={"lda": "Parts the people's means."})).words
    assert "lda Parts the people&#39;s means." in words
