import json
import pickle
import tracemalloc
import zlib
from pathlib import Path

import naive_compression as naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from induce import InduceWarning, InputError, NCDClassifier, code_length, learn, load, save
from induce.compression import model as auto

SAVED = Path(__file__).parents[1] / "workflows" / "saved"
WORDS = {
    "farm": "barley tractor harvest meadow cattle orchard plough",
    "sea": "harbour anchor trawler lighthouse mackerel compass rigging",
    "sky": "nebula eclipse telescope comet orbit galaxy equinox",
}


def notes(n, seed=0, length=8):
    """Each has words of its own topic, and as many of any."""
    random, every = np.random.default_rng(seed), " ".join(WORDS.values()).split()
    y = random.choice(list(WORDS), n).tolist()
    return [" ".join(random.choice(WORDS[t].split() * 3 + every, length)) for t in y], y


def distance(text, query):
    cx, cy = code_length(text), code_length(query)
    return (cx + code_length(query, given=text) - min(cx, cy)) / max(cx, cy)


@pytest.mark.parametrize("k", [1, 2, 4, 7])
def test_the_vote_is_the_naive_one(k, monkeypatch):
    monkeypatch.setattr(auto, "_MOST_LANES", 6)
    (X, y), (new, _) = notes(10), notes(6, 1)
    X, y = X * 2, y + y[::-1]  # each distance is a tie
    model = NCDClassifier(k).fit(X, y)
    d = np.array([[distance(text, query) for text in X[:10]] * 2 for query in new])
    found, rows = model.kneighbors(new)
    np.testing.assert_array_equal(rows, d.argsort(kind="stable")[:, :k])
    np.testing.assert_allclose(found, np.sort(d)[:, :k])
    assert model.predict(new).tolist() == [naive.vote(row, y, k) for row in d]
    proba = model.predict_proba(new)
    np.testing.assert_array_equal(model.classes_[proba.argmax(axis=1)], model.predict(new))
    np.testing.assert_allclose(proba, (np.array(y)[rows][..., None] == model.classes_).mean(axis=1))


@pytest.mark.parametrize("labels", [["A", "B"], ["B", "A"], [7, 3], [True, False]])
def test_a_tie_goes_to_the_nearer_text_whatever_the_truth(labels):
    model = NCDClassifier(2).fit([WORDS["farm"], WORDS["sea"]], labels)
    assert list(map(repr, model.predict([WORDS["sea"]]).tolist())) == [repr(labels[1])]
    assert model.score([WORDS["sea"]] * 2, labels) == 0.5


def test_k_is_chosen_by_leaving_out_each_text_with_its_copies():
    X, y = notes(24, length=3)
    X, y = X + X[:8], y + y[:8]
    model = NCDClassifier().fit(X, y)
    d = {(a, b): distance(b, a) for a in set(X) for b in set(X)}

    def accuracy(k):
        others = [[j for j in range(len(X)) if X[j] != x] for x in X]
        votes = [
            naive.vote([d[x, X[j]] for j in o], [y[j] for j in o], k)
            for x, o in zip(X, others, strict=True)
        ]
        return np.mean(np.array(votes) == y)

    best = max((1, 3, 5, 7, 9, 11, 15, 21), key=accuracy)
    assert (model.n_neighbors_, model.evidence_.accuracy) == (best, pytest.approx(accuracy(best)))


@pytest.mark.parametrize("k", [1, 4, "auto"])
def test_a_weight_means_repetition(k):
    (X, y), (new, _) = notes(40, length=4), notes(30, 1, 4)
    weights = np.random.default_rng(0).integers(0, 4, 40)
    weighted = NCDClassifier(k).fit(X, y, sample_weight=weights)
    repeated = NCDClassifier(k).fit(np.repeat(X, weights), np.repeat(y, weights))
    np.testing.assert_allclose(weighted.predict_proba(new), repeated.predict_proba(new))
    assert weights[weighted.kneighbors(new, return_distance=False)].all()


@pytest.mark.parametrize(
    "kind",
    [
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: map(str.encode, X),
    ],
)
def test_kinds_of_input(kind):
    X, y = notes(20)
    expected = NCDClassifier(3).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(NCDClassifier(3).fit(kind(X), y).predict_proba(kind(X)), expected)


def test_few_texts_and_none():
    model = NCDClassifier().fit(["only"], ["one"])
    assert model.predict(["", "any"]).tolist() == ["one", "one"]
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 1))


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_estimator_repr",
    ],
)
def test_those_of_scikit_learns_checks_that_need_no_numbers(check):
    getattr(estimator_checks, check)("NCDClassifier", NCDClassifier())


def test_in_a_grid():
    grid = {"compressor": [len, "auto", "gzip"]}
    search = GridSearchCV(NCDClassifier(3), grid, cv=3).fit(*notes(90))
    assert (search.cv_results_["mean_test_score"] > 0.7).tolist() == [False, True, True]


def test_memory_does_not_grow_with_the_pairs():
    model, (new, _) = NCDClassifier(3).fit(*notes(5000, length=1)), notes(5000, 1, 1)
    model.predict(new[:1])
    tracemalloc.start()
    model.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 2


def test_a_stopped_fit_still_predicts_and_says_so():
    X, y = notes(60)
    model = NCDClassifier(time_limit=1e-9).fit(X, y)
    assert "cut short by the time limit" in str(model.evidence_)
    assert (model.n_neighbors_, model.score(X, y) > 0.8) == (5, True)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (NCDClassifier(3), ["a", "b"], "n_neighbors is 3, but there are only 2"),
        (NCDClassifier(0), ["a", "b"], "n_neighbors must be"),
        (NCDClassifier(1, "zip"), ["a", "b"], "no compressor 'zip'"),
        (NCDClassifier(1, "gzip"), ["a", "b" * 40_000], "gzip sees only"),
        (NCDClassifier(), ["a", None], r"X\[1\] must be bytes or str"),
        (NCDClassifier(), np.eye(2), "one column of texts"),
        (NCDClassifier(), "ab", "not one str"),
        (NCDClassifier(), ["a"], "inconsistent numbers"),
    ],
)
def test_bad_input(model, X, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, [0, 1])


def test_saving_says_what_the_file_holds(tmp_path):
    X, y = notes(30)
    X = [*map(str.encode, X[:-2]), b"", b"\xff\x00"]
    model = NCDClassifier().fit(X, y)
    with pytest.warns(InduceWarning, match="holds 30 training texts, word for word"):
        save(model, tmp_path / "m")
    assert len(pickle.dumps(model)) < 3 * sum(map(len, X))
    for copy in load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.kneighbors(X), model.kneighbors(X))
        assert (copy.explain(), copy.evidence_) == (model.explain(), model.evidence_)
    with pytest.raises(TypeError, match="is a function"):
        save(NCDClassifier(1, zlib.compress).fit(X, y), tmp_path / "m")


@given(st.data())
def test_an_edited_state_is_refused_or_works(data):
    state = NCDClassifier(3).fit(*notes(6)).to_state()
    inner = state["hypothesis"]
    name = data.draw(st.sampled_from(sorted(inner)))
    if isinstance(inner[name], np.ndarray):
        inner[name] = inner[name].copy()
        inner[name][data.draw(st.integers(0, 5))] = data.draw(
            st.sampled_from([-1, 0, 3, 2**31 - 1])
        )
    else:
        inner[name] = data.draw(st.sampled_from([None, -1, 2, 10**6, "x", [], 0.5]))
    try:
        model = NCDClassifier.from_state(state)
    except (ValueError, TypeError, LookupError):
        return
    assert model.predict(["comet"])[0] in WORDS
    assert model.explain()


def test_models_that_were_saved_earlier_give_the_same_answers():
    expected = json.loads((SAVED / "format-2-ncd.json").read_text())
    rows = expected["rows"]
    bare, model = (load(SAVED / f"format-2-{kind}.induce") for kind in ("NCDClassifier", "ncd"))
    np.testing.assert_allclose(bare.kneighbors(rows)[0], expected["distances"], rtol=1e-5)
    assert model.predict(pl.DataFrame({"note": rows})).tolist() == expected["predictions"]
    assert load(SAVED / "format-2-QuartetTree.induce").to_newick() == expected["newick"]


def test_the_commands(induce, write):
    X, y = notes(60)
    table = pl.DataFrame({"id": range(60), "note": X, "topic": y})
    write(table.write_csv(), "notes.csv")
    write(table.select("note", "id").write_csv(line_terminator="\r\n"), "new.csv")
    status, out, notices = induce(
        "fit", "notes.csv", "--target", "topic", "--learner", "ncd", "--save", "m"
    )
    assert status == 0
    assert "tuned to n_neighbors" in out
    assert "by 10-fold cross-validation" in out
    assert "m holds 60 training texts" in notices
    expected = NCDClassifier().fit(X, y)
    predicted = pl.read_csv(induce("predict", "m", "new.csv")[1].encode())
    assert predicted["prediction"].to_list() == expected.predict(X).tolist()
    assert json.loads(induce("evaluate", "m", "notes.csv", "--json")[1])[
        "accuracy"
    ] == expected.score(X, y)
    assert induce("show", "m")[1] == expected.explain() + "\n"
    assert "only as text" in induce("show", "m", "--as", "sql")[2]


@pytest.mark.filterwarnings("ignore:.*leaving out")
def test_which_columns_are_compressed():
    X, y = notes(40)
    words = [text.replace(" ", "") for text in X]
    table = pl.DataFrame(
        {"key": [f"k{i}" for i in range(40)], "word": words, "n": range(40), "y": y}
    )

    def texts(table, **options):
        model = learn(table, "y", "ncd", folds=0, **options)
        assert len(model.predict(table)) == 40
        return [name for name, kind in model.columns.items() if kind == "text"]

    assert texts(table) == ["word"]
    assert texts(table, types={"key": "text"}) == ["key"]
    assert texts(table.with_columns(a=pl.Series(X), b=pl.Series([None, *X[1:]]))) == ["a", "b"]
    assert texts(table.with_columns(pl.col("word").cast(pl.Binary))) == ["word"]
    with pytest.raises(InputError, match="no column holds text"):
        texts(table, ignore=["key", "word"])


def test_a_text_is_the_same_however_it_was_saved():
    def held(text):
        table = pl.DataFrame({"note": [text, "other"], "y": ["a", "b"]})
        return learn(table, "y", "ncd", folds=0).hypothesis.neighbours.texts[0].decode()

    assert held(" cafe\u0301\u00a0au\r\nlait ") == "caf\u00e9 au\nlait"


def test_cross_validation_does_not_test_on_copies():
    X, _ = notes(80)
    y = np.random.default_rng(1).choice(["heads", "tails"], 80).tolist()
    model = learn(
        pl.DataFrame({"note": X * 2, "y": y * 2}), "y", "ncd", settings={"n_neighbors": 1}
    )
    assert model.accuracy < 0.7


def test_the_evidence_says_that_copies_were_left_out():
    model = NCDClassifier().fit(["the cat sat", "le chat"] * 20, ["en", "fr"] * 20)
    assert "0.0% of 40 right when left out with any copies" in str(model.evidence_)


def test_light_weights_are_named_as_the_cause():
    with pytest.raises(InputError, match="weights add up to only 1, "):
        NCDClassifier(3).fit(*notes(20), sample_weight=[0.05] * 20)


def test_a_learned_model_with_a_function_is_not_saved(tmp_path):
    X, y = notes(30)
    table, settings = pl.DataFrame({"x": X, "y": y}), {"compressor": zlib.compress}
    model = learn(table, "y", "ncd", settings=settings, folds=0)
    with pytest.raises(TypeError, match="compressor is a function"):
        save(model, tmp_path / "m")
