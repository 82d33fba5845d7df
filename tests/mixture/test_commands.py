"""`induce cluster` and `induce estimate`, and saved mixtures."""

import copy
import datetime
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import python
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import induce as package

SAVED = Path(__file__).parents[1] / "workflows" / "saved"
KINDS = "GaussianMixture", "TableMixture", "ClusterModel", "Estimate"


def customers():
    random, trade = np.random.default_rng(0), np.arange(120) % 3 == 0
    days = (random.normal(200, 30, 120) + 500 * trade).tolist()
    return pl.DataFrame(
        {
            "id": np.arange(120) + 1,
            "spend": (random.normal(50, 10, 120) + 900 * trade).round(2),
            "weight": (random.normal(3, 0.5, 120) + 9 * trade).round(1),
            "joined": [datetime.date(2020, 1, 1) + datetime.timedelta(int(day)) for day in days],
            "pays": np.where(trade ^ (random.random(120) < 0.1), "invoice", "card"),
            "kind": np.where(trade, "trade", "home"),
        }
    )


@pytest.fixture
def table(write):
    return write(customers().with_columns(pl.format("{} kg", "weight")).write_csv())


def test_the_report_is_in_the_users_terms(induce, table):
    status, out, err = induce("cluster", table, "--against", "KIND")
    assert status == 0
    assert out.startswith("2 clusters in 120 rows, by 4 columns\n\ncluster 0: 66.7% (80 rows)\n")
    trade = customers().filter(kind="trade")
    assert f"high     {trade['weight'].mean():.2f} kg ± {trade['weight'].std(0):.2f} kg" in out
    assert f"later    {trade['joined'].mean().date()} ± " in out
    assert f"invoice in {(trade['pays'] == 'invoice').mean():.0%}" in out
    assert "adjusted Rand index 1.000" in out
    assert "left out 'id' (an identifier)" in err


def test_cluster_then_predict_show_and_evaluate(induce, table, write):
    options = "--against", "kind", "--save", "m", "--out", "o.csv", "--keep", "id"
    report = json.loads(induce("cluster", table, "--json", *options)[1])
    assert (report["n_clusters"], report["columns"]["kind"]) == (2, "ignored")
    written = pl.read_csv("o.csv")
    assert written.columns == ["cluster", "probability", "id"]
    shuffled = write(
        pl.read_csv(table).select("pays", "joined", "weight", "spend").write_csv(), "new.csv"
    )
    predicted = pl.read_csv(io.StringIO(induce("predict", "m", shuffled)[1]))
    assert predicted.columns == ["prediction", "p_0", "p_1"]
    assert predicted["prediction"].equals(written["cluster"])
    assert_allclose(predicted[:, 1:].max_horizontal(), written["probability"])
    assert induce("show", "m")[1] in induce("cluster", table, "--against", "kind")[1]
    assert json.loads(induce("show", "m", "--json")[1])["clusters"] == report["clusters"]
    assert "[1 more cluster, with 33.3% of the rows]" in induce("show", "m", "--max-lines", 6)[1]
    assert json.loads(induce("evaluate", "m", table, "--json")[1]) == report["against"]
    assert "only as text" in induce("show", "m", "--as", "sql")[2]


def test_the_agreement_is_scikit_learns():
    frame = customers().with_columns(other=pl.Series(np.arange(120) % 6).scatter([4], None))
    model = package.cluster_table(frame, 4, against="other", columns=["spend", "weight"])
    known = frame["other"].is_not_null()
    expected = adjusted_rand_score(
        frame["other"].filter(known), model.table["cluster"].filter(known)
    )
    assert (model.n_clusters, model.agreement.adjusted_rand_index) == (4, pytest.approx(expected))


@pytest.mark.filterwarnings("ignore:Most rows are repeated")
def test_a_column_of_weights_is_as_repeated_rows():
    frame, times = customers().drop("id"), np.arange(120) % 4
    weighted = package.cluster_table(frame.with_columns(n=times), weight="n", against="kind")
    repeated = package.cluster_table(frame[np.arange(120).repeat(times)], against="kind")
    assert (weighted.explain(), str(weighted.agreement)) == (
        repeated.explain(),
        str(repeated.agreement),
    )


@pytest.mark.filterwarnings("ignore:A weight says")
def test_the_agreement_of_shares_is_that_of_many_rows():
    frame = customers().drop("id", "kind").with_columns(n=1 / 120)
    agreement = package.cluster_table(frame, 2, weight="n", against="pays").agreement
    many = replace(agreement, counts=(agreement.counts * 120).round() * 10**6)
    assert agreement.adjusted_rand_index == pytest.approx(many.adjusted_rand_index)
    assert f"{agreement.counts.max():.3g}" in str(agreement)


def test_a_search_that_was_cut_short_does_not_deny_groups():
    skewed = pl.DataFrame({"x": np.random.default_rng(0).lognormal(size=500)})
    assert "no separate groups" in str(package.cluster_table(skewed))
    report = str(package.cluster_table(skewed, max_components=2))
    assert "no separate groups" not in report
    assert "may have missed" in report


def test_a_declared_class_is_compared_and_not_seen(induce, write):
    rows = "".join(f"{i % 2 * 50 + i / 7},{'ab'[i % 2]}\n" for i in range(40))
    path = write(
        f"@relation r\n@attribute x numeric\n@attribute c {{a,b}}\n@data\n{rows}", "t.arff"
    )
    _, out, err = induce("cluster", path)
    assert "by 1 column" in out
    assert "Against 'c'" in out
    assert "--type c=category takes it in" in err
    assert "by 2 columns" in induce("cluster", path, "--type", "c=category")[1]


def test_a_sparse_file(write):
    rows = (f"{i % 2} {1 + i % 2 * 5}:{20 + i / 50} 9:{i % 7 / 3}" for i in range(60))
    with pytest.warns(package.InduceWarning, match="is the class"):
        model = package.cluster_table(path := write("\n".join(rows), "t.libsvm"))
    assert model.agreement.adjusted_rand_index == 1
    assert model.predict(path).tolist() == model.table["cluster"].to_list()


def test_a_row_with_no_values_draws_a_notice(induce, write):
    _, out, err = induce("cluster", write("a,b\n1,2\nNA,NA\n3,5\n4,4\n"), "--out", "-")
    assert "row 3: there is no value to go by" in err
    assert len(out.split()) == 5


def test_money_and_a_single_value(induce, write):
    rows = "".join(f"-${i % 2 * 900 + i}.5,{7 + i % 2}\n" for i in range(20))
    out = induce("cluster", write("owed,floor\n" + rows))[1]
    assert "-$910.5 ± $5.7" in out
    assert re.search(r"floor +high +8 +overall 7.50\n", out)


def test_text_stays_text(induce, write):
    rows = "".join(f"{i % 2 * 50 + i / 7},{['=1+1', chr(27) + '[2J'][i % 2]}\n" for i in range(40))
    path = write("x\x1b[1m,c\n" + rows)
    for command in ("cluster",), ("cluster", "--against", "c"), ("estimate", "--column", "c"):
        status, out, err = induce(*command, path)
        assert (status, "\x1b" in out + err) == (0, False)
    assert ",'=1+1" in induce("cluster", path, "--keep", "c", "--out", "-")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster --k 0", "--k must be from 1 to 1,000"),
        ("cluster --k 500", "cannot be made of 120 distinct rows"),
        ("cluster --against knd", "Did you mean 'kind'"),
        ("cluster --column spend --ignore spend", "both chosen and left out"),
        ("cluster --column id", "no column is left"),
        ("cluster --seed -1", "seed must be"),
        ("cluster --keep id", "Add --out"),
        ("cluster --out table.csv", "an input of the job"),
        ("cluster --out a --save a", "a file each"),
        ("estimate", "name the column with --column"),
        (
            "estimate --column spend --family poisson",
            "row 2, column 'spend': 957.88 is not a whole",
        ),
        ("estimate --column pays --family bernoulli", "with --success"),
        ("estimate --column pays --success cash", "no value of the sample is 'cash'"),
        ("estimate --column pays --family normal", "is not a number"),
        ("estimate --column joined", "it holds dates"),
        ("estimate --column spend --confidence 95", "between 0 and 1"),
    ],
)
def test_bad_input(induce, table, arguments, message):
    before = table.read_bytes()
    status, out, err = induce(*arguments.split(), table)
    assert (status, out, table.read_bytes()) == (2, "", before)
    assert message in err


def test_a_value_out_of_range_is_placed(induce, write):
    status, _, err = induce("cluster", write("a,b\n1,2\n3,1e200\n5,7\n"))
    assert status == 2
    assert "row 3, column 'b': 1e+200 is beyond the limit" in err


@pytest.mark.parametrize(
    ("cells", "options", "family", "parameters"),
    [
        ("1 0 1 1", "", "bernoulli", {"p": 0.75}),
        ("No yes NA no no", "", "bernoulli", {"p": 0.25}),
        ("heads tails tails tails", "--success HEADS", "bernoulli", {"p": 0.25}),
        ("6 2 6 3", "--success 6", "bernoulli", {"p": 0.5}),
        ("YES n y Yes", "", "bernoulli", {"p": 0.75}),
        ("5% 12% 12% 9%", "--success 12%", "bernoulli", {"p": 0.5}),
        ("$900 $1200 $5 $7", "--success $1,200", "bernoulli", {"p": 0.25}),
        ("b a b b", "", "categorical", {"b": 0.75, "a": 0.25}),
        ("$1 $3 $1 $3", "", "normal", {"mean": 2, "sd": 1}),
        ("1 3 0 4", "--family poisson", "poisson", {"rate": 2}),
        ("1 3 0 4", "--family exponential", "exponential", {"rate": 0.5}),
    ],
)
def test_estimate(induce, write, cells, options, family, parameters):
    path = write("\n".join(["x", *cells.split()]))
    result = json.loads(induce("estimate", path, "--header", "--json", *options.split())[1])
    assert (result["family"], result["parameters"], result["n"]) == (family, parameters, 4)


def test_an_estimate_gives_its_unit_and_each_notice_once(induce, write):
    path = write("wait,coin\n1:30,heads\n2:45,Heads\n0:50,tails\n")
    assert "'wait': the numbers are in seconds" in induce("estimate", path, "--column", "wait")[2]
    assert induce("estimate", path, "--column", "coin")[2].count("is read as") == 1


def test_the_commands_do_without_scikit_learn(table, tmp_path):
    code = """
        import sys
        from induce.cli import main
        table, model = sys.argv[1:]
        assert not main(["cluster", table, "--save", model]) + main(["predict", model, table])
        assert not main(["estimate", table, "--column", "spend"])
        print("sklearn" in sys.modules)
    """
    assert python(code, table, tmp_path / "m").endswith("False")


def fitted(kind):
    frame = customers().drop("id")
    if kind == "GaussianMixture":
        return package.GaussianMixture(2, random_state=0).fit(frame["spend", "weight"])
    if kind == "TableMixture":
        return package.TableMixture().fit(frame.drop("kind"))
    if kind == "ClusterModel":
        return package.cluster_table(frame, against="kind")
    return package.estimate(frame["pays"], "categorical")


def answers(result):
    """On rows between the two groups, where every parameter counts."""
    rows = pl.DataFrame({"spend": [None, 495.0], "weight": [7.4, 7.6]})
    if isinstance(result, package.Estimate):
        return [list(ends) for ends in result.intervals.values()]
    if not isinstance(result, package.GaussianMixture):
        rows = rows.with_columns(joined=datetime.date(2021, 3, 25), pays=pl.lit("card"))
    return result.predict_proba(rows).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_whole(kind, tmp_path):
    package.save(result := fitted(kind), tmp_path / "a")
    package.save(loaded := package.load(tmp_path / "a"), tmp_path / "b")
    assert (answers(loaded), loaded.explain()) == (answers(result), result.explain())
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_still_opens(kind):
    recorded = json.loads((SAVED / "format-2-mixture.json").read_text())[kind]
    assert_allclose(answers(package.load(SAVED / f"format-2-{kind}.induce")), recorded, 1e-6, 1e-12)


def arrays_in(state):
    for value in state.values() if isinstance(state, dict) else ():
        if isinstance(value, dict):
            yield from arrays_in(value)
    yield from ((state, name) for name, value in state.items() if isinstance(value, np.ndarray))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS[:3])
@given(data=st.data())
def test_an_edited_model_is_refused_or_works(kind, data):
    result = package.load(SAVED / f"format-2-{kind}.induce")
    state = copy.deepcopy(result.to_state())
    owner, name = data.draw(st.sampled_from(list(arrays_in(state))))
    if (value := data.draw(st.sampled_from([None, -2, -1, 0, 1, 7, 10**15]))) is None:
        owner[name] = owner[name][1:]
    else:
        owner[name].flat[data.draw(st.integers(0, owner[name].size - 1))] = value
    try:
        edited = type(result).from_state(state)
    except (ValueError, TypeError, LookupError):
        return
    assert_allclose(np.sum(answers(edited), axis=1), 1)
    edited.explain()
