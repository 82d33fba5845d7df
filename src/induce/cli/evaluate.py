"""`induce evaluate`"""

from argparse import ArgumentParser, Namespace

from induce.cli.console import Console
from induce.cli.options import add_model, add_table, load_model, table_options

SUMMARY = "score a saved model on a table of labelled rows"


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_table(parser)


def run(arguments: Namespace, console: Console) -> None:
    scores = load_model(arguments.model).evaluate(arguments.table, **table_options(arguments))
    if arguments.json:
        console.json(scores.to_json())
    else:
        console.text(str(scores))
