"""The command line: its commands, and how errors become exit statuses."""

import atexit
import gc
import io
import sys

import typer

from bench.cli.audit import audit
from bench.cli.cache import cache
from bench.cli.calibrate import calibrate
from bench.cli.command import Command, Group
from bench.cli.compare import compare
from bench.cli.export import export
from bench.cli.inspect import inspect
from bench.cli.listing import list_methods
from bench.cli.prepare import prepare
from bench.cli.report import report
from bench.cli.run import run
from bench.cli.search import search
from bench.errors import InputError

app = typer.Typer(
    help="Which representation and which distance find the right face best, and at what cost?",
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=Command)(run)
app.command("list", cls=Command)(list_methods)
for command in (prepare, inspect, report, export, compare, calibrate, audit, search, cache):
    app.command(cls=Command)(command)


def main() -> None:
    # Looking for cycles among imported modules, on the way and at exit, is a sixth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every terminal's encoding has ≈, or the letters of every name.
        sys.stdout.reconfigure(errors="replace")
    try:
        # On Windows click would expand patterns such as --exclude *.txt, which are ours to read.
        app(windows_expand_args=False)
    except InputError as error:
        print("Error:", " ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2)
