"""The candidates that can take a table, each with the columns as it takes them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from induce.core.errors import InputError
from induce.formats.table import Table
from induce.workflows.candidates import Candidate, Shape, why_no_sql
from induce.workflows.learners import LEARNERS
from induce.workflows.preparation import Prepared, Roles, prepare


class Entrant(NamedTuple):
    candidate: Candidate
    data: Prepared
    notices: list[warnings.WarningMessage]  # about reading the columns in this way

    def cost(self, rows: float) -> float:
        return self.candidate.work(Shape.of(self.data, rows))

    def give_notices(self) -> None:
        _give(self.notices)


class Field(NamedTuple):
    entrants: list[Entrant]
    cut: dict[str, str]  # the others, and why


def enter(candidates: Sequence[Candidate], table: Table, roles: Roles, need_sql: bool) -> Field:
    ways: dict[bool, tuple[Prepared | InputError, list[warnings.WarningMessage]]] = {}
    field, ruled_out = Field([], {}), []
    for candidate in candidates:
        texts = LEARNERS[candidate.request.name].takes_texts  # never among other candidates
        if (way := LEARNERS[candidate.request.name].takes_vectors) not in ways:
            other = ways.get(not way)
            alike = other and isinstance(other[0], Prepared) and _is_plain(other[0])
            ways[way] = other if other and alike else _prepared(table, roles, way, texts)
        data, notices = ways[way]
        if isinstance(data, InputError):
            field.cut[candidate.name] = "it can use none of the columns"
        elif need_sql and (why := why_no_sql(candidate.request, data)):
            field.cut[candidate.name] = why
            ruled_out.append(candidate.name)
        else:
            field.entrants.append(Entrant(candidate, data, notices))
    if not field.entrants:
        error, notices = next(iter(ways.values()))
        if isinstance(error, InputError) and not ruled_out:
            _give(notices)
            raise error
        raise InputError(f"--require sql rules out {ruled_out[0]}: {field.cut[ruled_out[0]]}.")
    return field


def _is_plain(data: Prepared) -> bool:
    """Only dates and free text are read in two ways."""
    return all(column.kind not in ("date", "text") for column in data.columns)


def _prepared(
    table: Table, roles: Roles, for_vectors: bool, for_texts: bool
) -> tuple[Prepared | InputError, list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True, action="always") as notices:
        try:
            return prepare(table, roles, for_vectors, for_texts), notices or []
        except InputError as error:
            return error, notices or []


def _give(notices: list[warnings.WarningMessage]) -> None:
    for notice in notices:
        warnings.warn(notice.message, stacklevel=4)
