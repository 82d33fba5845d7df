"""`induce enclose`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from induce.cli.console import Console
from induce.cli.options import add_table, assignment, check_outputs, deliver, table_options

SUMMARY = "find the smallest ball that holds the rows of a table"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--save", metavar="MODEL", help="write the ball to this file")
    add("--out", metavar="FILE", help="write each row's distance and weight; - prints only them")
    add("--keep", metavar="COL", help="copy a column to --out, such as a key", **many)
    add("--tol", type=float, default=1e-12, metavar="X", help="of the radius (default: 1e-12)")
    add("--time-limit", type=float, metavar="SECONDS", help="then settle for a larger ball")
    add("--seed", type=int, default=0, metavar="N", help="for drawing samples (default: 0)")
    add_table(parser)
    add = parser.add_argument_group("columns (by default, all that hold numbers)").add_argument
    add("--column", metavar="COL", help="a coordinate; may be repeated", **many)
    add("--ignore", metavar="COL", help="leave a column out; may be repeated", **many)
    add("--type", type=assignment, metavar="COL=KIND", help="number, to insist on it", **many)


def run(arguments: Namespace, console: Console) -> None:
    from induce.formats.tables import open_table
    from induce.workflows.enclosing import coordinates_of

    check_outputs(arguments)
    reading: Any = table_options(arguments)
    n_jobs = reading.pop("n_jobs")
    table = open_table(arguments.table, reading)
    keep = [table.find(name, "to keep") for name in arguments.keep]
    types = {name: kind.lower() for name, kind in arguments.type}
    coordinates = coordinates_of(table, arguments.column, arguments.ignore, types)
    passed = {name: getattr(arguments, name) for name in ("tol", "seed", "time_limit")}
    ball = coordinates.enclose(n_jobs=n_jobs, callback=console.progress, **passed)
    deliver(ball, "ball", lambda: coordinates.report(ball, keep, n_jobs), arguments, console)
