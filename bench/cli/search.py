"""``search``: the faces nearest to a photo."""

from pathlib import Path

from rich import box
from rich.table import Column, Table
from rich.text import Text

from bench.api.inputs import SearchInputs
from bench.cli.options import with_inputs


@with_inputs(SearchInputs)
def search(inputs: SearchInputs) -> None:
    """Find the faces nearest to a photo, and draw them."""
    from bench.api.searching import find
    from bench.cli.terminal import Terminal, plain_console, print_cautions

    searched, console = find(inputs, Terminal(), Path("reports/search.png")), plain_console()
    pipeline, found = searched.pipeline, searched.found
    console.print(*pipeline.notes, f"{pipeline.representation} × {pipeline.metric}", sep="\n")
    table = Table(
        Column("Rank", justify="right"),
        *(Column(name, overflow="fold") for name in ("Person", "Face")),
        Column("Distance", justify="right"),
        *["Match"] * bool(found.threshold),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for row in found.nearest.to_dict("records"):
        cells = str(row["rank"]), Text(row["person"]), Text(row["face"]), f"{row['distance']:.4g}"
        table.add_row(*cells, *(["yes" if row["match"] else "no"] if found.threshold else []))
    console.print(table)
    print_cautions(console, searched.cautions)
    if searched.picture:
        console.print(f"Picture: {searched.picture}", soft_wrap=True)
    answer = f"Nearest: {found.nearest['person'][0]}. Whether it is them takes a threshold"
    if limit := found.threshold:
        purpose = f", calibrated for {limit.promise}" if limit.promise else ""
        console.print(f"The threshold is {limit.value}{purpose}.", soft_wrap=True)
        answer = f"Answer: {found.person or 'nobody in the gallery'}"
    else:
        answer += " that covers this gallery." if pipeline.limit else ": see `bench calibrate`."
    console.print(answer, style="bold", soft_wrap=True)
