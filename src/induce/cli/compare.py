"""`induce compare`"""

import os
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from induce.cli.console import Console
from induce.core.errors import InputError, shown
from induce.core.files import check_output, replacing

SUMMARY = "compare files by compression: their tree, and each one's nearest"

_FORMATS = {
    "newick": (".nwk", ".newick", ".tre", ".tree"),
    "phylip": (".phy", ".phylip", ".dist"),
    "dot": (".dot", ".gv"),
    "csv": (".csv", ".tsv", ".parquet", ".csv.gz", ".tsv.gz"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="FILE_OR_FOLDER", help="gzipped or not; - is standard input")
    add("--query", metavar="FILE", help="rank the items by their distance from this file")
    add("--k", type=int, metavar="N", help="cut the tree into so many groups")
    add(
        "--compressor",
        default="auto",
        metavar="NAME",
        help="auto (the default), gzip, zlib, bzip2, xz, zstd or ppmd",
    )
    add("--jobs", type=int, metavar="N", help="threads (default: every core)")
    add("--time-limit", type=float, metavar="SECONDS", help="then keep the best tree so far")
    add("--seed", type=int, default=0, metavar="N", help="for the tree search (default: 0)")
    add = parser.add_argument_group(
        "reading (FASTA as sequence, MIDI as notes, the rest as bytes)"
    ).add_argument
    add(
        "--per",
        choices=["file", "record"],
        help="what an item is (default: a file, but a lone FASTA file's records); "
        "the records of a text are its lines",
    )
    add("--raw", action="store_true", help="take FASTA and MIDI as bytes too")
    add("--names", metavar="TSV", help="a table of files or records, and their labels")
    add("--label", metavar="COL", help="the column of --names that holds the labels")
    add("--encoding", metavar="NAME", help="of FASTA, lines and --names (default: UTF-8)")
    add = parser.add_argument_group("writing").add_argument
    add(
        "--out",
        action="append",
        default=[],
        metavar="FILE",
        help="the tree as .nwk or .dot, or the distances as .phy, .csv, .tsv or .parquet; "
        "may be repeated",
    )
    add("--items", metavar="FILE", help="a table of each item's nearest, and its group")
    add("--as", dest="format", choices=["text", *_FORMATS], default="text", help="what to print")
    add("--save", metavar="MODEL", help="write the tree and the distances, for load()")


def run(arguments: Namespace, console: Console) -> None:
    from induce.workflows.comparing import compare_files, rank_files

    if "-" in arguments.out:
        arguments.out.remove("-")
        arguments.format = "csv" if arguments.format == "text" else arguments.format
    _check_options(arguments)
    _check_outputs(arguments)
    passed = "compressor", "per", "raw", "names", "label", "encoding", "time_limit"
    options = {name: getattr(arguments, name) for name in passed}
    options |= {"n_jobs": arguments.jobs, "callback": console.progress}
    result: Any = (
        rank_files(arguments.query, arguments.paths, **options)
        if arguments.query
        else compare_files(arguments.paths, k=arguments.k, seed=arguments.seed, **options)
    )
    _write(arguments, result, console)
    if arguments.format == "csv":
        console.table(_table(result), arguments.json)
    elif arguments.json:
        console.json(result.to_json())
    else:
        console.text("\n".join(_lines(result, arguments.format)))


def _format_of(path: str) -> str:
    for format, suffixes in _FORMATS.items():
        if path.lower().endswith(suffixes):
            return format
    raise InputError(f"{path}: end the name in .nwk, .dot, .phy, .csv, .tsv or .parquet.")


def _check_options(arguments: Namespace) -> None:
    formats = {arguments.format, *map(_format_of, arguments.out)}
    if arguments.query and (arguments.k is not None or arguments.save or formats - {"text", "csv"}):
        raise InputError("--query gives a ranking, not a tree. Write it as CSV, or drop --query.")
    if arguments.json and arguments.format not in ("text", "csv"):
        raise InputError(
            f"--json and --as {arguments.format} each say what to print. Drop one, or write the "
            f"other with --out FILE{_FORMATS[arguments.format][0]}."
        )
    if arguments.items and not arguments.items.lower().endswith(_FORMATS["csv"]):
        raise InputError(f"{arguments.items}: end the name in .csv, .tsv or .parquet.")


def _check_outputs(arguments: Namespace) -> None:
    from induce.formats.documents import list_files, would_list

    outputs = [path for path in (*arguments.out, arguments.items, arguments.save) if path]
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise InputError("--out, --items and --save need a file each.")
    with warnings.catch_warnings(action="ignore"):  # the job itself gives these notices
        inputs = [file.path for file in list_files(arguments.paths)] if outputs else []
    for path in outputs:
        for folder in arguments.paths:
            if would_list(folder, path):
                raise InputError(
                    f"{path}: every file in the folder {shown(folder)} is an input, so this one "
                    "would be compared too. Write it outside that folder."
                )
        check_output(path, arguments.names, arguments.query, *inputs)
    if arguments.save:
        from induce.workflows.storage import check_replaceable

        check_replaceable(arguments.save)


def _table(result: Any, of_items: bool = False) -> Any:
    import polars as pl

    if hasattr(result, "matrix") and not of_items:
        return result.matrix()
    return pl.DataFrame(result.items(), infer_schema_length=None)


def _lines(result: Any, format: str) -> Iterable[str]:
    from induce.formats.phylip import phylip_lines

    if format == "phylip":
        return phylip_lines(result.tree.names, result.tree.distances)
    return [str(result) if format == "text" else result.tree.explain(format)]


def _write(arguments: Namespace, result: Any, console: Console) -> None:
    for path in filter(None, [*arguments.out, arguments.items]):
        if (format := _format_of(path)) == "csv":
            from induce.formats.output import write_table

            write_table(_table(result, of_items=path == arguments.items), path)
        else:
            with replacing(path) as file:
                file.writelines(f"{line}\n".encode() for line in _lines(result, format))
    if arguments.save:
        from induce.workflows.storage import save

        save(result.tree, arguments.save)
        console.notice(f"saved the tree as {arguments.save}.")
