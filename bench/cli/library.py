"""``cluster``: a library of faces to groups."""

from dataclasses import replace
from pathlib import Path

from bench.api.inputs import ClusterInputs
from bench.cli.options import with_inputs
from bench.cli.terminal import Terminal, print_cautions, say


@with_inputs(ClusterInputs)
def cluster(inputs: ClusterInputs) -> None:
    """Group photos or embeddings by person, with no labels or a few."""
    from bench.api.clustering import library_of

    out = inputs.out or Path("reports/library")
    found = library_of(replace(inputs, out=out), Terminal(resumable=True))
    print_cautions(found.cautions)
    say(*found.findings, f"The groups: {out / 'clusters.csv'} and {out / 'clusters.html'}")
    if found.more_would_help:
        say(
            f"Answer the {len(found.questions)} questions on that page or in "
            f"{out / 'questions.csv'}, and run this again with --answers FILE."
        )
    say(found.answer, style="bold")
