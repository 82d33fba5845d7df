"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from induce.cli.console import Console
from induce.core.errors import InputError
from induce.core.files import check_output

if TYPE_CHECKING:
    from induce.workflows.clusters import ClusterModel
    from induce.workflows.model import Model


def add_table(parser: ArgumentParser, name: str = "TABLE", more: str = "") -> None:
    parser.add_argument(
        "table",
        metavar=name,
        help=f"{more}CSV, TSV, xlsx, Parquet, ARFF, C4.5 or LIBSVM, gzipped or not; "
        "- is standard input",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: every core)")
    add = parser.add_argument_group(
        "reading tables (worked out from the file unless given)"
    ).add_argument
    add("--separator", metavar="CHAR", help="between fields; 'tab' for a tab")
    add("--header", action=BooleanOptionalAction, help="whether a row names the columns")
    add("--header-row", type=int, metavar="N", help="the row that does, counting from 1")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/03")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")


def table_options(arguments: Namespace) -> dict[str, Any]:
    names = "separator", "header", "header_row", "decimal", "date_order", "sheet", "encoding"
    return {"n_jobs": arguments.jobs} | {name: getattr(arguments, name) for name in names}


def check_outputs(arguments: Namespace) -> None:
    from induce.formats.tables import files_of
    from induce.workflows.storage import check_replaceable

    if getattr(arguments, "keep", None) and arguments.out is None:
        raise InputError("--keep copies a column to the table that --out writes. Add --out.")
    if arguments.out not in (None, "-"):
        check_output(arguments.out, *files_of(arguments.table))
    if arguments.save:
        check_output(arguments.save, *files_of(arguments.table))
        check_replaceable(arguments.save)
        if arguments.out and Path(arguments.out).resolve() == Path(arguments.save).resolve():
            raise InputError(f"{arguments.out}: --out and --save need a file each.")


def deliver(
    result: Any,
    noun: str,
    rows: Callable[[], Any],
    arguments: Namespace,
    console: Console,
    report: Any = None,
) -> None:
    """Write `rows()` to --out and the result to --save. Print one of them, or a `report`."""
    from induce.formats.output import write_table
    from induce.workflows.storage import save

    if arguments.out not in (None, "-"):
        write_table(rows(), arguments.out)
    if arguments.save:
        save(result, arguments.save)
        console.notice(f"saved the {noun} as {arguments.save}.")
    if arguments.out == "-":
        console.table(rows(), arguments.json)
        if result.evidence.stopped_by:
            console.evidence(result.evidence)
    elif arguments.json:
        console.json((report or result).to_json())
    else:
        console.text(str(report or result))


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that --save wrote")


def load_model(path: str) -> "Model | ClusterModel":
    from induce import load

    if not hasattr(model := load(path), "predict_table"):
        raise InputError(
            f"{path}: this is a bare {type(model).__name__}, which does not know how to classify "
            "a table. Use it from Python, or save a model from `induce fit`, `induce cluster` "
            "or learn()."
        )
    return cast("Model | ClusterModel", model)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()
