"""Itemsets and rules as text."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from induce.core.errors import InputError, plural, printable, shown
from induce.core.explain.text import table
from induce.itemsets.evidence import share

LINES = 20  # of a short list


def check_format(format: str, what: str) -> None:
    if format not in ("text", "rules"):
        raise InputError(f"{what} can be shown only as text, not as {shown(format)}.")


def most_rows(max_lines: int | None) -> int | None:
    return None if max_lines is None else max(1, max_lines)


def _items(items: Sequence[Any]) -> str:
    return ", ".join(f'"{text}"' if "," in text else text for text in map(printable, items))


def _listed(header: list[str], rows: list[list[str]], left: int, total: int, noun: str) -> str:
    more = [f"  [{plural(total - len(rows), f'more {noun}')}]"] * (total > len(rows))
    return "\n".join([table([header, *rows], left), *more] if rows else more)


def of_itemsets(frame: pl.DataFrame, total: int) -> str:
    rows = [[_items(items), f"{n:,}", share(support)] for items, n, support in frame.iter_rows()]
    return _listed(["items", "baskets", "support"], rows, 1, total, "itemset")


def of_rules(frame: pl.DataFrame, total: int) -> str:
    rows = [
        [
            _items(rule["antecedent"]),
            _items(rule["consequent"]),
            f"{rule['count']:,}",
            share(rule["confidence"]),
            f"{rule['lift']:,.2f}",
            f"{rule['leverage']:#.2g}",
            f"{rule['p_corrected']:.2g}" if rule["p_corrected"] > 1e-250 else "<1e-250",
        ]
        for rule in frame.iter_rows(named=True)
    ]
    header = ["if", "then", "baskets", "confidence", "lift", "leverage", "corrected p"]
    return _listed(header, rows, 2, total, "rule")
