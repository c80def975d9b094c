"""The command line: its commands, and how errors become exit statuses."""

import atexit
import gc
import io
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from bench.cli.data import inspect, prepare
from bench.cli.deploying import audit, calibrate, check, enrol, search
from bench.cli.library import cluster
from bench.cli.listing import cache, list_methods
from bench.cli.run import run
from bench.cli.stored import compare, export, report
from bench.errors import InputError


class _PlainSwitches:
    def get_params(self, ctx: Any) -> list[Any]:
        params: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""  # a switch takes no value, so --help names no type for it
        return params


class Group(_PlainSwitches, TyperGroup):
    pass


class Command(_PlainSwitches, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated flag that takes one value, of which click would keep the last."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for param, count in Counter(given).items():
            if count > 1 and not (param.multiple or getattr(param, "is_flag", False)):
                raise InputError(f"{param.opts[0]} takes one value, and is given {count} times.")
        return super().parse_args(ctx, args)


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
for command in (
    prepare,
    inspect,
    report,
    export,
    compare,
    calibrate,
    check,
    audit,
    enrol,
    search,
    cluster,
    cache,
):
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
