"""`induce rules`"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any, NamedTuple

from induce.cli.console import Console
from induce.cli.options import add_table, assignment, check_outputs, deliver, table_options
from induce.core.errors import InputError

SUMMARY = "find association rules, or frequent itemsets, in baskets or a table"

CONFIDENCE, SIGNIFICANCE = 0.1, 0.05
READABLE = 4  # items in a rule, when the support is ours to choose

_BOTH = "min_support", "min_count", "max_length", "top_k", "method", "time_limit"
_RULES = "min_confidence", "consequent", "max_consequent", "min_lift", "significance", "all"


def share(text: str) -> float:
    """0.05, or 5%."""
    digits = text.strip().removesuffix("%").strip().replace(",", ".")
    try:
        value = float(f"{digits}e-2" if text.strip().endswith("%") else digits)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ArgumentTypeError(f"expected a share such as 0.05 or 5%, not {text!r}")
    return value


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--out", metavar="FILE", help="write the whole list, as .csv, .tsv or .parquet; - prints it"
    )
    add("--save", metavar="MODEL", help="write the result to this file, for `induce show`")
    add("--max-lines", type=int, default=20, metavar="N", help="of the short list (default: 20)")
    add("--min-support", type=share, metavar="X", help="share of the baskets (default: chosen)")
    add("--min-count", type=int, metavar="N", help="the same, as a number of baskets")
    add("--top-k", type=int, metavar="K", help="in place of a support: the K in most baskets")
    add(
        "--max-length",
        type=int,
        metavar="N",
        help=f"items (default: {READABLE}, or any if a support is given)",
    )
    add("--method", choices=["auto", "apriori"], default="auto", help="apriori goes level by level")
    add("--max-memory", type=float, metavar="GB", help="refuse a larger result (default: 3)")
    add("--time-limit", type=float, metavar="SECONDS", help="then settle for part of the list")
    add = parser.add_argument_group("rules").add_argument
    add("--min-confidence", type=share, metavar="X", help=f"(default: {CONFIDENCE})")
    add("--consequent", metavar="ITEM", help="or a table's column; may be repeated", **many)
    add("--max-consequent", type=int, metavar="N", help="items on the right (default: 1)")
    add("--min-lift", type=float, metavar="X", help="keep only rules with this lift or more")
    add("--significance", type=share, metavar="P", help=f"corrected p (default: {SIGNIFICANCE})")
    add("--all", action="store_true", help="keep redundant rules, and those that may be chance")
    add = parser.add_argument_group("itemsets in place of rules").add_argument
    add("--itemsets", choices=["all", "closed", "maximal"], help="which of the frequent ones")
    add("--min-length", type=int, metavar="N", help="items")
    add = parser.add_argument_group("baskets (worked out from the file unless given)").add_argument
    add("--form", choices=["lines", "long", "one-hot", "table"], help="how the file holds them")
    add("--basket", metavar="COL", help="names each row's basket; may be repeated", **many)
    add("--item", metavar="COL", help="names each row's item")
    add("--ignore", metavar="COL", help="leave a column out; may be repeated", **many)
    add("--type", type=assignment, metavar="COL=KIND", help="number, category or date", **many)
    add("--bins", type=int, default=4, metavar="N", help="ranges for a number (default: 4)")
    add_table(parser, "BASKETS", "a basket a line, or a table: ")


def run(arguments: Namespace, console: Console) -> None:
    from induce.formats.baskets import read_baskets
    from induce.workflows.associations import association_rules, frequent_itemsets

    options: dict[str, Any] = _options(arguments) | {"callback": console.progress}
    check_outputs(arguments)
    reading: Any = table_options(arguments)
    options["n_jobs"] = reading.pop("n_jobs")
    reading |= {
        name: getattr(arguments, name) for name in ("form", "basket", "item", "ignore", "bins")
    }
    baskets = read_baskets(
        arguments.table, types={n: k.lower() for n, k in arguments.type}, **reading
    )
    result: Any = (frequent_itemsets if arguments.itemsets else association_rules)(
        baskets, **options
    )
    rows = (lambda: result.table) if arguments.itemsets else result.ranked
    if arguments.out == "-":
        console.notice(f"{baskets}.")
        if not result.evidence.stopped_by:  # or else `deliver` tells of it
            console.evidence(result.evidence)
    report = _Report(baskets, result, arguments.max_lines)
    deliver(result, "itemsets" if arguments.itemsets else "rules", rows, arguments, console, report)
    if not arguments.itemsets and not len(result) and result.evidence.n_insignificant:
        console.notice("no rule is left. --all lists those that may be chance too.")


class _Report(NamedTuple):
    baskets: Any
    result: Any
    max_lines: int

    def __str__(self) -> str:
        return f"{self.baskets}\n\n{self.result.summary(self.max_lines)}"

    def to_json(self) -> dict[str, Any]:
        about = {name: getattr(self.baskets, name) for name in ("read_as", "repeats")}
        return {"baskets": len(self.baskets), **about, **self.result.to_json(self.max_lines)}


def _options(arguments: Namespace) -> dict[str, Any]:
    given = {
        k: v for k, v in vars(arguments).items() if v is not None and v is not False and v != []
    }
    options = {name: given[name] for name in _BOTH if name in given}
    if "max_memory" in given:
        options["max_memory"] = 1e9 * arguments.max_memory
    if 0 in (arguments.min_support, arguments.min_count):
        raise InputError("the support must be above 0. For every itemset, give --min-count 1.")
    if arguments.max_lines < 1:
        raise InputError(f"--max-lines must be 1 or more, not {arguments.max_lines}.")
    if arguments.itemsets:
        if unused := [name for name in _RULES if name in given]:
            raise InputError(
                f"--{unused[0].replace('_', '-')} is for rules. Drop it, or --itemsets."
            )
        return options | {"kind": arguments.itemsets, "min_length": given.get("min_length", 1)}
    if "min_length" in given:
        raise InputError("--min-length is for itemsets. Drop it, or add --itemsets all.")
    if not given.keys() & {"min_support", "min_count"}:
        options.setdefault("max_length", READABLE)
    return options | {
        "min_confidence": given.get("min_confidence", CONFIDENCE),
        "consequent": given.get("consequent"),
        "max_consequent": given.get("max_consequent", 1),
        "min_lift": arguments.min_lift,
        "significance": given.get("significance", None if arguments.all else SIGNIFICANCE),
        "keep_redundant": arguments.all,
    }
