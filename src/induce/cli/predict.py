"""`induce predict`"""

from argparse import ArgumentParser, Namespace

from induce.cli.console import Console
from induce.cli.options import add_model, add_table, load_model, table_options
from induce.core.files import check_output

SUMMARY = "give each row of a table its class or cluster, and the probabilities, as CSV"


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--keep", action="append", default=[], metavar="COL", help="copy a column, such as a key")
    add("--out", metavar="FILE", help="write a .csv, .tsv or .parquet file in place of printing")
    add_table(parser)


def run(arguments: Namespace, console: Console) -> None:
    from induce.formats.output import write_table
    from induce.formats.tables import files_of

    to_file = arguments.out not in (None, "-")
    if to_file:
        check_output(arguments.out, arguments.model, *files_of(arguments.table))
    model = load_model(arguments.model)
    result = model.predict_table(arguments.table, arguments.keep, **table_options(arguments))
    if not to_file:
        console.table(result, arguments.json)
        return
    write_table(result, arguments.out)
    if arguments.json:
        console.json({"rows": len(result), "out": arguments.out})
