"""The `induce` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

import induce
from induce.cli import cluster, compare, enclose, estimate, evaluate, fit, predict, rules, show
from induce.cli.console import Console
from induce.core.errors import InputError

COMMANDS = {
    "fit": fit,
    "predict": predict,
    "evaluate": evaluate,
    "show": show,
    "cluster": cluster,
    "estimate": estimate,
    "enclose": enclose,
    "rules": rules,
    "compare": compare,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="induce",
        description=induce.__doc__,
        epilog="Start with: induce fit TABLE --target COLUMN --save MODEL",
    )
    parser.add_argument("--version", action="version", version=f"induce {induce.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 2 for bad input, or 130 after Ctrl-C."""
    arguments = build_parser().parse_args(argv)
    with Console() as console:
        try:
            arguments.run(arguments, console)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except InputError as error:
            return console.fail(str(error))
        except OSError as error:
            return console.fail(f"{error.filename or 'output'}: {error.strerror or error}.")
        except MemoryError:
            return console.fail(
                "there is not enough memory for this job. Try a sample of the rows."
            )
        except KeyboardInterrupt:
            console.notice("interrupted.")
            return 130
    return 0
