"""`induce rules`, and its saved results."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import python

from induce import InputError, association_rules, frequent_itemsets, load, save

SAVED = Path(__file__).parents[1] / "workflows" / "saved"
SMALL = [["jam", "tea"], ["tea"], ["jam", "tea", "é"], ["é"]]


@pytest.fixture
def cafe(write):
    """Five things go with coffee, and jam with toast. The rest is chance."""
    random, baskets = np.random.default_rng(0), []
    for _ in range(2000):
        basket = [item for item in "abcdefg" if random.random() < 0.12]
        basket += ["coffee"] * (random.random() < (0.9 if set(basket) & set("abcde") else 0.1))
        basket += ["jam", "toast"] if random.random() < 0.05 else ["water"] * (not basket)
        baskets.append(basket)
    return write("".join(",".join(basket) + "\n" for basket in baskets), "cafe.csv")


def check_short_list(result):
    rules = result["rules"]
    assert 3 < len(rules) <= 20
    assert [r["leverage"] for r in rules] == sorted((r["leverage"] for r in rules), reverse=True)
    assert all(r["lift"] > 1 and r["p_corrected"] <= 0.05 for r in rules)
    assert max(Counter(tuple(r["consequent"]) for r in rules).values()) == 3
    assert len({frozenset(r["antecedent"] + r["consequent"]) for r in rules}) == len(rules)


def test_with_no_options(induce, cafe):
    status, out, _ = induce("rules", cafe)
    assert status == 0
    assert out.startswith("2,000 baskets of 11 items, read as one basket a line")
    result = json.loads(induce("rules", cafe, "--json")[1])
    check_short_list(result)
    sides = [{*rule["antecedent"], *rule["consequent"]} for rule in result["rules"]]
    assert {"jam", "toast"} in sides
    assert not any(items & {"f", "g"} for items in sides)


@pytest.mark.parametrize(
    ("name", "size", "known"),
    [
        ("groceries.csv", "9,835 baskets of 169 items", ("root vegetables", "other vegetables")),
        ("BreadBasket_DMS.csv", "9,531 baskets of 96 items", ("Toast", "Coffee")),
        ("supermarket.arff", "4,627 baskets", ("vegetables", "fruit")),
    ],
)
def test_real_shops(name, size, known, induce, shops):
    assert induce("rules", shops / f"{name}.gz")[1].startswith(size)
    result = json.loads(induce("rules", shops / f"{name}.gz", "--json")[1])
    check_short_list(result)
    assert known in [(*rule["antecedent"], *rule["consequent"]) for rule in result["rules"]]


def test_out_has_the_whole_list(induce, cafe):
    options = "--min-support", "0,5%", "--min-confidence", ".3", "--all", "--max-consequent", 9
    for name in "rules.csv", "rules.parquet":
        assert induce("rules", cafe, *options, "--out", name)[0] == 0
    expected = association_rules(cafe, 0.3, min_count=10).ranked()
    assert pl.read_parquet("rules.parquet").equals(expected)
    sides = pl.col("antecedent", "consequent").str.split(", ")
    assert pl.read_csv("rules.csv").with_columns(sides).equals(expected)
    _, out, notices = induce("rules", cafe, *options, "--out", "-")
    assert out == Path("rules.csv").read_text()
    assert "read as one basket a line" in notices
    assert "Infinity" not in induce("rules", cafe, *options, "--out", "-", "--json")[1]


def test_itemsets_level_by_level(induce, write):
    path = write("1 3 4\n2 3 5\n1 2 3 5\n2 5\n")  # Agrawal and Srikant's example
    options = "--itemsets", "all", "--min-count", 2, "--method", "apriori"
    result = json.loads(induce("rules", path, *options, "--json")[1])
    assert [list(level.values()) for level in result["evidence"]["levels"]] == [
        [1, 5, 0, 4],
        [2, 6, 0, 4],
        [3, 1, 0, 1],
    ]
    assert {"items": [2, 3, 5], "count": 2, "support": 0.5} in result["itemsets"]
    assert "items  candidates  pruned  frequent" in induce("rules", path, *options)[1]


def test_too_few_baskets_to_prove_anything(induce, write):
    path = write("jam,tea\ntea\njam,tea,nuts\n")
    _, out, notices = induce("rules", path)
    assert "2 that may be chance" in out
    assert "--all" in notices
    assert "\n2 rules\n" in induce("rules", path, "--all")[1]


def test_items_stay_text(induce, write):
    path = write('=cmd(),"a,""b""",\x1b[2Jx\n' * 3 + "z\n")
    out = induce("rules", path, "--all", "--out", "rules.csv")[1]
    assert "\x1b" not in out
    with Path("rules.csv").open(newline="") as file:
        cells = [row["antecedent"] for row in csv.DictReader(file)]
    assert "'=cmd()" in cells
    assert ["=cmd()", 'a,"b"'] in csv.reader([c.lstrip("'") for c in cells], skipinitialspace=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-support", "5"], "0.05 or 5%"),
        (["--min-support", "0"], "above 0"),
        (["--itemsets", "all", "--min-confidence", "0"], "--min-confidence is for rules"),
        (["--min-length", "2"], "is for itemsets"),
        (["--out", "cafe.csv"], "an input of the job"),
        (["--consequent", "cofee"], "Did you mean 'coffee'"),
        (["--min-count", "1", "--max-memory", "1e-6"], "too many itemsets"),
        (["--max-lines", "0"], "1 or more"),
    ],
)
def test_bad_options(options, message, induce, cafe):
    status, out, notices = induce("rules", cafe, *options)
    assert (status, out) == (2, "")
    assert message in notices


def test_show(induce, cafe):
    printed = induce("rules", cafe, "--save", "cafe.induce")[1]
    assert induce("show", "cafe.induce", "--max-lines", 20)[1] in printed
    assert "only as text" in induce("show", "cafe.induce", "--as", "sql")[2]


def test_scikit_learn_is_not_imported(cafe):
    code = "import sys, induce.cli as c; c.main(sys.argv[1:]); print('sklearn' in sys.modules)"
    assert python(code, "rules", cafe).endswith("False")


@pytest.mark.parametrize("baskets", [SMALL, [[1, 2], [2]], [[0.5, 2]], [[]]])
def test_saving(baskets, tmp_path):
    itemsets = frequent_itemsets(baskets, min_count=1, method="apriori")
    for result in itemsets, association_rules(itemsets):
        save(result, tmp_path / "saved")
        loaded = load(tmp_path / "saved")
        assert loaded.table.equals(result.table)
        assert (loaded.table.schema, loaded.evidence) == (result.table.schema, result.evidence)


def test_released_files_open():
    itemsets, rules = (load(SAVED / f"format-2-{kind}.induce") for kind in ("Itemsets", "Rules"))
    expected = association_rules(SMALL, min_count=1).table.sort("antecedent", "consequent")
    for found in rules, association_rules(itemsets):
        assert found.table.sort("antecedent", "consequent").equals(expected)


@pytest.mark.parametrize(
    ("field", "values"),
    [("codes", [0, 1, 9]), ("codes", [0, 1, 1]), ("lengths", [1, 1, 5]), ("lengths", [3, 0, 0])],
)
def test_damage_is_refused(field, values):
    itemsets = frequent_itemsets([[1, 2]], min_length=2)
    state = frequent_itemsets([[1, 2], [1]], min_count=1).to_state()
    state["items"] |= {"codes": np.int32([0, 0, 1]), "lengths": np.int32([1, 2])}
    state["counts"] = state["counts"][:2]
    type(itemsets).from_state(state)
    state["items"][field] = np.int32(values)
    with pytest.raises(ValueError, match=r"item|shape"):
        type(itemsets).from_state(state)


def test_a_list_that_lost_subsets_gives_no_rules():
    itemsets = frequent_itemsets([[1, 2], [1]], min_count=1)
    state = itemsets.to_state()
    state["items"] |= {"codes": np.int32([0, 0, 1]), "lengths": np.int32([1, 2])}
    state["counts"] = state["counts"][:2]
    with pytest.raises(InputError, match="lack some of their subsets"):
        association_rules(type(itemsets).from_state(state))
