"""`induce cluster`"""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from induce.cli.console import Console
from induce.cli.options import add_table, assignment, check_outputs, deliver, table_options
from induce.core.errors import InputError

SUMMARY = "find the groups among the rows of a table, and say what sets each apart"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--k", type=int, metavar="N", help="the number of clusters (default: as the data show)")
    add("--against", metavar="COL", help="labels to leave out, and compare with the clusters")
    add("--save", metavar="MODEL", help="write the model to this file")
    add("--out", metavar="FILE", help="write each row's cluster and probability; - prints them")
    add("--keep", metavar="COL", help="copy a column to --out, such as a key", **many)
    add_table(parser)
    add = parser.add_argument_group("columns (by default, all but keys and free text)").add_argument
    add("--column", metavar="COL", help="use only these; may be repeated", **many)
    add("--ignore", metavar="COL", help="leave a column out; may be repeated", **many)
    add("--type", type=assignment, metavar="COL=KIND", help="number, category or date", **many)
    add("--weight", metavar="COL", help="how many times each row counts")
    add = parser.add_argument_group("the search").add_argument
    shapes = ["auto", "full", "tied", "diag"]
    add("--covariance", choices=shapes, default="auto", help="the shape of the components")
    add("--max-components", type=int, default=100, metavar="N", help="to try (default: 100)")
    add("--merge", action=BooleanOptionalAction, help="join components that no valley parts")
    add("--budget", type=float, default=1, metavar="N", help="do up to N times the usual work")
    add("--time-limit", type=float, metavar="SECONDS", help="then keep the best so far")
    add("--seed", type=int, default=0, metavar="N", help="for samples and starts (default: 0)")


def run(arguments: Namespace, console: Console) -> None:
    from induce import cluster_table
    from induce.mixture.clustering import MOST_COMPONENTS

    check_outputs(arguments)
    if arguments.k is not None and not 1 <= arguments.k <= MOST_COMPONENTS:
        raise InputError(f"--k must be from 1 to {MOST_COMPONENTS:,}, not {arguments.k}.")
    passed = "against", "ignore", "weight", "keep", "max_components", "budget", "seed", "time_limit"
    model = cluster_table(
        arguments.table,
        arguments.k,
        columns=arguments.column,
        types={name: kind.lower() for name, kind in arguments.type},
        covariance_type=arguments.covariance,
        merge="auto" if arguments.merge is None else arguments.merge,
        callback=console.progress,
        **{name: getattr(arguments, name) for name in passed},
        **table_options(arguments),
    )
    deliver(model, "model", lambda: model.table, arguments, console)
