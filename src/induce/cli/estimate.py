"""`induce estimate`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from induce.cli.console import Console
from induce.cli.options import add_table, table_options

SUMMARY = "estimate a chance, shares, a rate or a mean from a column, with confidence intervals"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--column", metavar="COL", help="that holds the sample")
    add(
        "--family",
        choices=["bernoulli", "categorical", "poisson", "exponential", "normal"],
        type=str.lower,
        help="default: bernoulli for yes and no, categorical for other words, normal for numbers",
    )
    add("--success", metavar="VALUE", help="the value whose chance is wanted")
    add("--confidence", type=float, default=0.95, metavar="X", help="of intervals (default: 0.95)")
    add("--weight", metavar="COL", help="how many times each row counts")
    add_table(parser)


def run(arguments: Namespace, console: Console) -> None:
    from induce.formats.tables import open_table
    from induce.workflows.estimating import estimate_column

    reading: Any = table_options(arguments)
    n_jobs = reading.pop("n_jobs")
    passed = {name: getattr(arguments, name) for name in ("confidence", "success", "weight")}
    table = open_table(arguments.table, reading)
    result = estimate_column(table, arguments.column, arguments.family, n_jobs=n_jobs, **passed)
    if arguments.json:
        console.json(result.to_json())
    else:
        console.text(str(result))
