"""Explanations as one SQLite query, which adds the column `prediction` to a table.

The query first reads the model's columns into a row `x`, so that it does not matter whether the
table holds numbers as numbers or, as after a CSV import, as text. A cell that it cannot read stops
it with a message.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations

from induce.core.errors import InputError, printable, shown
from induce.core.explain import text
from induce.core.explain.data import (
    MISSING,
    Condition,
    DecisionTree,
    Names,
    NumberFormat,
    Points,
    RuleList,
    Scorecard,
    Term,
    Weights,
)
from induce.core.features import Category, Feature
from induce.core.frames import value_of

MOST_COLUMNS = 2000
MOST_NESTING = 12  # SQLite's parser has room for little more; deeper rows take the walk

_DATE_PARTS = {
    "date": "datetime({})",
    "year": "CAST(strftime('%Y', {}) AS INTEGER)",
    "month": "CAST(strftime('%m', {}) AS INTEGER)",
    "day": "CAST(strftime('%d', {}) AS INTEGER)",
    "weekday": "(strftime('%w', {}) + 6) % 7 + 1",
    "hour": "CAST(strftime('%H', {}) AS INTEGER)",
}

_WALK = """\
    -- A row with no value for a test goes down every branch, in the shares of the training
    -- cases, and the leaves vote. A row that goes deeper than the CASE above is walked too.
    (WITH RECURSIVE
      branch(parent, child, share) AS (VALUES
{branches}),
      vote(node, class, chance) AS (VALUES
{votes}),
      walk(node, weight) AS (
        SELECT 0, 1.0
        UNION ALL
        SELECT child, weight * COALESCE(CASE child
{tests}
        END, share)
        FROM walk JOIN branch ON parent = node WHERE weight > 0)
    SELECT CASE class {labels} END
    FROM walk JOIN vote USING (node)
    GROUP BY class ORDER BY ROUND(SUM(weight * chance), 12) DESC, class LIMIT 1)"""


_HIGHEST = """\
(WITH score(class, value) AS (VALUES
{scores})
    SELECT CASE WHEN value NOTNULL THEN CASE class {labels} END END
    FROM score ORDER BY value DESC NULLS FIRST, class LIMIT 1)"""

_DUELS = """\
(WITH duel(one, other, value) AS (VALUES
{scores}),
      side(class, won, value) AS (
        SELECT one, value >= 0, value FROM duel UNION ALL SELECT other, value < 0, -value FROM duel)
    SELECT CASE WHEN COUNT(value) = COUNT(*) THEN CASE class {labels} END END
    FROM side GROUP BY class ORDER BY SUM(won) DESC, {ties}class LIMIT 1)"""


def write(what: DecisionTree | RuleList | Weights | Scorecard, names: Names, table: str) -> str:
    if isinstance(what, Scorecard):
        return _scorecard(what, names, table)
    if isinstance(what, Weights):
        terms = map(what.term, abs(what.weights).sum(axis=0).nonzero()[0].tolist())
        writer = _Writer(names, {term.feature for term in terms})
        body = writer.weights(what)
    elif isinstance(what, RuleList):
        writer = _Writer(names, {test.feature for rule in what.rules for test in rule.conditions})
        body = writer.rules(what)
    else:
        writer = _Writer(names, {node.condition.feature for node in what.nodes if node.condition})
        body = writer.tree(what)
    return f"SELECT t.*, {writer.query(body)} AS prediction\nFROM {_identifier(table)} AS t"


def _scorecard(card: Scorecard, names: Names, table: str) -> str:
    """The scores come before the table's own columns, so that none of those is taken for one."""
    aliases, columns = [f"prediction_score_{k}" for k in range(len(card.base))], []
    aliases = aliases if len(aliases) > 1 else ["prediction_score"]
    for k, alias in enumerate(aliases):
        parts = [part for part in card.parts if part.points[:, k].any()]
        writer = _Writer(names, {part.feature for part in parts})
        terms = [_real(card.base[k]), *(writer.points(part, k) for part in parts)]
        columns.append(f"{writer.query(_sum(terms, ' ' * 4))} AS {alias}")
    if len(aliases) == 1:
        verdict = f"WHEN {aliases[0]} > 0 THEN {writer.label(1)} ELSE {writer.label(0)}"
    else:
        hundreds = (", ".join(aliases[at : at + 100]) for at in range(0, len(aliases), 99))
        verdict = f"MAX({', '.join(f'MAX(-1e300, {some})' for some in hundreds)}, -1e300)"
        verdict = f"MAX({', '.join(aliases)})" if len(aliases) <= 100 else verdict
        verdict += "".join(f"\n  WHEN {a} THEN {writer.label(k)}" for k, a in enumerate(aliases))
    scored = f"SELECT {', '.join(columns)}, t.*\nFROM {_identifier(table)} AS t"
    # LIMIT keeps SQLite from working a score out again wherever it is named.
    return f"SELECT *, CASE {verdict} END AS prediction\nFROM ({scored} LIMIT -1 OFFSET 0)"


def _sum(terms: list[str], indent: str) -> str:
    plus = f"\n{indent}+ "
    while len(terms) > 100:  # SQLite limits the depth of an expression
        terms = [f"({plus.join(terms[at : at + 100])})" for at in range(0, len(terms), 100)]
    return plus.join(terms)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Category) -> str:
    if not isinstance(value, str):
        return repr(int(value)) if isinstance(value, int) else _real(value)
    if printable(value) != value:
        return f"CAST(x'{value.encode().hex()}' AS TEXT)"
    return "'" + value.replace("'", "''") + "'"


def _real(value: float) -> str:
    """SQLite can misround digits that fall almost halfway between two doubles."""
    digits = text.number(value := float(value))
    doubtful = abs(Fraction(digits) - Fraction(value)) > Fraction(math.ulp(value)) * 49 / 100
    return f"{value:.19g}" if doubtful else digits


def _read(feature: Feature, formats: Mapping[str, NumberFormat]) -> str:
    column = f"t.{_identifier(feature.column)}"
    if True in feature.category_types:
        return _read_category(column, feature)
    if feature.part:
        arms, wanted = _date_arms(column), "dates such as 2024-01-31"
    else:
        arms, wanted = _number_arms(column, formats.get(feature.column)), "numbers such as 1234.5"
    # SQLite has no RAISE outside triggers, but it quotes a bad JSON path in its error.
    message = _literal(printable(f"column {feature.column} must hold {wanted}"))
    arms += [f"{column} GLOB '*[0-9]*' AND {column} NOT GLOB '#*' THEN json_extract(0, {message})"]
    value = "CASE" + "".join(f"\n      WHEN {arm}" for arm in arms) + "\n    END"
    return _DATE_PARTS[feature.part].format(value) if feature.part else value


def _date_arms(column: str) -> list[str]:
    digits = f"{column} NOT GLOB '*[^0-9.]*' AND {column} + 0 BETWEEN"
    year, month, day = (f"substr({column}, {at})" for at in ("1, 4", "5, 2", "7, 2"))
    return [
        f"{column} GLOB '????-??-*' AND datetime({column}) NOTNULL THEN {column}",
        f"{digits} 19000101 AND 20991231 THEN {year} || '-' || {month} || '-' || {day}",
        f"{digits} 20000 AND 80000 THEN {column} + 2415018.5",  # a spreadsheet's count of days
    ]


def _number_arms(column: str, format: NumberFormat | None) -> list[str]:
    def arm(cell: str) -> str:
        return f"CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL)"

    if format is None:
        return [arm(column)]
    unit = format.unit
    changes = {unit: "e-2" if unit == "%" else ""} if unit else {}
    changes |= {" ": "", "(": "-", ")": ""}
    changes |= {",": ""} if format.decimal == "." else {".": "", ",": "."}
    cell = column
    for old, new in changes.items():
        cell = f"REPLACE({cell}, {_literal(old)}, {_literal(new)})"
    cell = f"RTRIM({cell}, 's')" if unit.isalpha() else cell
    # Beside decimal commas, the text 1.200 is not the plain number that it seems.
    grouped = f"typeof({column}) = 'text' AND {column} GLOB '*.[0-9][0-9][0-9]'"
    arms = [
        f"NOT ({grouped}) AND {arm(column)}" if format.decimal == "," else arm(column),
        arm(cell),
    ]
    zeros = f"{_literal(unit + '-')}, {_literal('-' + unit)}"  # as accountants write them
    return [*arms, f"REPLACE({column}, ' ', '') IN ({zeros}) THEN 0"] if unit else arms


def _read_category(column: str, feature: Feature) -> str:
    categories = feature.categories or ()
    # A loader turns 01001 into 1001 and TRUE into 1, or 1.0 if the column has gaps.
    values = [value_of(str(category)) for category in categories]
    counts = Counter(values)
    spellings: dict[str, int | None] = {
        spelling: i
        for i, value in enumerate(values)
        if value is not None and counts[value] == 1
        for spelling in (f"{value.normalize():f}", repr(float(value)))
        if spelling not in feature.index
    }
    respelt = " ".join(
        f"WHEN {_literal(spelling)} THEN {'NULL' if i is None else _literal(categories[i])}"
        for spelling, i in (spellings | dict(feature.spellings)).items()
    )
    cell = f"TRIM({column})" if feature.spellings else f"CAST({column} AS TEXT)"
    return f"CASE {cell} {respelt} ELSE {cell} END" if respelt else cell


def _values(rows: Iterable[tuple[int, int, float]]) -> str:
    cells = [f"({a}, {b}, {float(c)!r})" for a, b, c in rows]
    return ",\n".join(" " * 8 + ", ".join(cells[i : i + 3]) for i in range(0, len(cells), 3))


class _Writer:
    def __init__(self, names: Names, features: set[int]) -> None:
        self.names, used = names, sorted(features)
        if words := [names.features[j] for j in used if names.features[j].word is not None]:
            raise InputError(
                f"The model reads the words of {shown(words[0].column)}, which SQLite cannot "
                "split. For SQL, fit it again with that column ignored."
            )
        if len(used) > MOST_COLUMNS:
            raise InputError(
                f"The model has {len(used):,} columns; SQLite allows {MOST_COLUMNS:,}."
            )
        written = [printable(names.features[j].name) for j in used]
        if len({name.casefold() for name in written}) < len(used):  # SQL's names ignore case
            written = [f"{name} {j}" for name, j in zip(written, used, strict=True)]
        self.alias = dict(zip(used, map(_identifier, written), strict=True))

    def query(self, body: str) -> str:
        lines = ["(", f"  SELECT {body}"]
        if self.alias:
            reads = [
                f"    {_read(self.names.features[j], self.names.formats)} AS {name}"
                for j, name in self.alias.items()
            ]
            lines += ["  FROM (SELECT", ",\n".join(reads), "  ) AS x"]
        return "\n".join([*lines, ")"])

    def label(self, index: int) -> str:
        return _literal(self.names.classes[index])

    def operand(self, condition: Condition) -> str:
        feature = self.names.features[condition.feature]
        if feature.categories is not None:
            category = feature.categories[int(condition.value)]
            return _literal(str(category) if True in feature.category_types else category)
        if feature.part == "date":
            return _literal(str(text.moment(condition.value)))
        return _real(condition.value)

    def test(self, condition: Condition) -> str:
        return f"x.{self.alias[condition.feature]} {condition.operator} {self.operand(condition)}"

    def labels(self) -> str:
        return " ".join(f"WHEN {k} THEN {self.label(k)}" for k in range(len(self.names.classes)))

    def term(self, term: Term) -> str:
        value = f"x.{self.alias[term.feature]}"
        if term.category == MISSING:
            return f"({value} ISNULL)"
        if term.category is not None:
            return f"({value} IS {self.operand(Condition(term.feature, '=', term.category))})"
        if math.isfinite(term.low):
            value = f"MIN(MAX({value}, {_real(term.low)}), {_real(term.high)})"
        return value if term.fill is None else f"COALESCE({value}, {_real(term.fill)})"

    def score(self, what: Weights, k: int, indent: str) -> str:
        parts = [_real(what.intercepts[k])]
        for j in (weights := what.row(k)).nonzero()[0].tolist():
            parts.append(f"{_real(weights[j])} * {self.term(what.term(j))}")
        return _sum(parts, indent)

    def points(self, part: Points, k: int) -> str:
        named = self.names.features[part.feature].categories is not None
        tests = [self.test(Condition(part.feature, "=" if named else "<=", e)) for e in part.edges]
        tests.append(f"x.{self.alias[part.feature]} NOTNULL")
        points = part.points[:, k].tolist()
        arms = [
            f"\n      WHEN {test} THEN {_real(points[i])}"
            for i, test in enumerate(tests)
            if i == len(tests) - 1 or points[i] != points[-1 if named else i + 1]
        ]
        return f"CASE{''.join(arms)}\n      ELSE 0 END"

    def weights(self, what: Weights) -> str:
        if len(what.intercepts) == 1:
            verdicts = f"WHEN 1 THEN {self.label(1)} WHEN 0 THEN {self.label(0)}"
            return f"CASE {self.score(what, 0, ' ' * 4)} > 0\n  {verdicts} END"
        sides = combinations(range(len(self.names.classes)), 2 if what.duels else 1)
        scores = [
            f"        ({', '.join(map(str, side))}, {self.score(what, k, ' ' * 10)})"
            for k, side in enumerate(sides)
        ]
        query, ties = _DUELS if what.duels else _HIGHEST, "SUM(value) DESC, " * what.break_ties
        return query.format(scores=",\n".join(scores), labels=self.labels(), ties=ties)

    def rules(self, rules: RuleList) -> str:
        default = self.label(rules.default.label) if rules.default else "NULL"
        arms = [
            f"    WHEN {' AND '.join(map(self.test, rule.conditions))}"
            f" THEN {self.label(rule.outcome.label)}"
            for rule in rules.rules
        ]
        return "\n".join(["CASE", *arms, f"    ELSE {default}", "  END"]) if arms else default

    def tree(self, tree: DecisionTree) -> str:
        if not tree.nodes[0].children:
            return self.case(tree, 0, 0)
        return f"COALESCE(\n    {self.case(tree, 0, 0)},\n{self.walk(tree)})"

    def case(self, tree: DecisionTree, at: int, depth: int) -> str:
        """The class of a row, or NULL where it meets a missing value."""
        node, indent = tree.nodes[at], "  " * (depth + 2)
        if not node.children:
            return self.label(node.outcome.label)
        if depth == MOST_NESTING:
            return "NULL"
        arms = [
            f"WHEN {self.test(tree.branch(child))} THEN {self.case(tree, child, depth + 1)}"
            for child in node.children
        ]
        if (first := tree.branch(node.children[0])).operator == "=":
            known = f"x.{self.alias[first.feature]} IS NOT NULL"
            arms.append(f"WHEN {known} THEN {self.label(node.outcome.label)}")
        return "CASE\n" + "".join(f"{indent}  {arm}\n" for arm in arms) + f"{indent}END"

    def edges(self, tree: DecisionTree) -> Iterator[tuple[int, int, float, str]]:
        """Parent, child, share and test. A category with no branch leads to -1 - parent."""
        for at, node in enumerate(tree.nodes):
            branches = [tree.branch(child) for child in node.children]
            for child, branch in zip(node.children, branches, strict=True):
                share = tree.nodes[child].outcome.cases / node.outcome.cases
                yield at, child, share, self.test(branch)
            if branches and branches[0].operator == "=":
                listed = ", ".join(map(self.operand, branches))
                yield at, -1 - at, 0.0, f"x.{self.alias[branches[0].feature]} NOT IN ({listed})"

    def walk(self, tree: DecisionTree) -> str:
        edges = list(self.edges(tree))
        ends = [child for _, child, _, _ in edges if child < 0 or not tree.nodes[child].children]
        outcomes = {end: tree.nodes[max(end, -1 - end)].outcome for end in ends}
        return _WALK.format(
            branches=_values(edge[:3] for edge in edges),
            votes=_values(
                (end, k, count / outcome.cases)
                for end, outcome in outcomes.items()
                for k, count in enumerate(outcome.counts)
                if count
            ),
            tests="\n".join(f"          WHEN {child} THEN {test}" for _, child, _, test in edges),
            labels=self.labels(),
        )
