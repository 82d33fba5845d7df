"""`induce show`"""

from argparse import ArgumentParser, Namespace

from induce.cli.console import Console
from induce.cli.options import add_model

SUMMARY = "print a saved model as text, rules, DOT, SQL or Newick"


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--as", dest="format", choices=["text", "rules", "dot", "sql", "newick"], default="text")
    add("--max-lines", type=int, metavar="N", help="fold a large model to about this many lines")
    add("--table", default="data", metavar="NAME", help="that the SQL reads (default: data)")


def run(arguments: Namespace, console: Console) -> None:
    from induce import load

    model = load(arguments.model)
    text = model.explain(arguments.format, max_lines=arguments.max_lines, table=arguments.table)
    if arguments.json:
        about = model.to_json() if hasattr(model, "to_json") else {}
        console.json(about | {"format": arguments.format, "explanation": text})
    else:
        console.text(text)
