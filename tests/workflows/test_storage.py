import json
import os
import pickle
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import orders
from hypothesis import given
from hypothesis import strategies as st

import induce
from induce import C45Classifier, C45RulesClassifier, InputError, learn, load, save

TABLE = orders().drop("order_id")
SAVED = Path(__file__).with_name("saved")


def fitted(kind):
    if kind.startswith("C45"):
        estimator = {"C45Classifier": C45Classifier, "C45RulesClassifier": C45RulesClassifier}[kind]
        return estimator(min_cases=3).fit(TABLE.drop("late"), TABLE["late"])
    if kind in BOOSTERS:
        return getattr(induce, kind)(*BOOSTERS[kind]).fit(TABLE.drop("late"), TABLE["late"])
    if kind == "auto":
        return learn(TABLE, "late", settings={"n_estimators": 5}, metric="f1", require="sql")
    return learn(TABLE, "late", kind, folds=2)


BOOSTERS = {
    "AdaBoostClassifier": (C45Classifier(max_depth=2), 3),
    "MadaBoostClassifier": (None, 6),
    "LogitBoostClassifier": (C45Classifier(max_depth=2), 3),
}
FORMAT_1 = [
    "c45",
    "c45-rules",
    "C45Classifier",
    "C45RulesClassifier",
    "svm",
    "linear-svm",
    "perceptron",
]
FORMAT_2 = ["auto", *BOOSTERS]
KINDS = FORMAT_1 + FORMAT_2

pytestmark = pytest.mark.filterwarnings("ignore:.* holds .* support vectors")


def explanations(model):
    forms = {"svm": ["text"], "linear-svm": ["text", "dot", "sql"], "perceptron": ["text", "sql"]}
    if getattr(model, "estimator", None):
        return list(map(model.explain, ["text", "rules", "dot"]))
    return list(
        map(
            model.explain, forms.get(getattr(model, "learner", ""), ["text", "rules", "dot", "sql"])
        )
    )


def untimed(model):
    return re.sub(r" +(one fit|[0-9.]+ s)?$", "", str(model), flags=re.MULTILINE)


def assert_same(a, b):
    new = orders(seed=1).drop("order_id", "late")
    np.testing.assert_array_equal(a.predict_proba(new), b.predict_proba(new))
    np.testing.assert_array_equal(a.predict(new), b.predict(new), strict=True)
    assert explanations(a) == explanations(b)
    assert untimed(a) == untimed(b)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_whole(kind, tmp_path):
    save(model := fitted(kind), tmp_path / "a")
    assert_same(loaded := load(tmp_path / "a"), model)
    assert_same(pickle.loads(pickle.dumps(model)), model)
    save(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.filterwarnings("ignore:.*never met 'moon'")
@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_still_opens(kind):
    """These files are never written again: a later release must read them as they are."""
    version = 1 if kind in FORMAT_1 else 2
    model = load(SAVED / f"format-{version}-{kind}.induce")
    expected = json.loads((SAVED / f"format-{version}.json").read_text())[kind]
    assert model.explain().splitlines() == expected["explanation"]
    if getattr(model, "scores", None) and version == 1:
        assert model.scores.score == model.accuracy
        assert model.scores.score_interval == model.scores.interval
        assert "Accuracy" in str(model.evaluate(orders(40)))
    new = pl.read_csv(SAVED / "rows.csv", try_parse_dates=True)
    np.testing.assert_allclose(model.predict_proba(new), expected["probabilities"])


@pytest.mark.parametrize("kind", ["SVC", "LinearSVC", "Perceptron"])
def test_format_1_of_a_separator_still_opens(kind):
    model = load(SAVED / f"format-1-{kind}.induce")
    expected = json.loads((SAVED / "format-1.json").read_text())[kind]
    assert model.explain().splitlines() == expected["explanation"]
    np.testing.assert_allclose(model.decision_function(np.eye(4)), expected["scores"])


def members(kind, folder):
    save(fitted(kind), folder / "m")
    with zipfile.ZipFile(folder / "m") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(parts, path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module", params=KINDS)
def parts(request, tmp_path_factory):
    return members(request.param, tmp_path_factory.mktemp("parts"))


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@given(data=st.data())
def test_an_edited_model_is_refused_or_works(parts, tmp_path_factory, data):
    """The checksums are right here, so only the checks of meaning stand in the way."""
    edited = dict(parts)
    if data.draw(st.booleans()):
        name = data.draw(st.sampled_from(sorted(set(parts) - {"manifest.json"})))
        words = np.frombuffer(parts[name] or bytes(4), "<i4").copy()
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(
            st.sampled_from([-1, -2, 0, 1, 3, 99, 2**31 - 1])
        )
        edited[name] = words.tobytes()
    else:
        manifest = json.loads(parts["manifest.json"])
        node, key = data.draw(st.sampled_from(list(places(manifest))))
        node[key] = data.draw(st.sampled_from([None, -1, 10**6, "x", [], {}, [[1]], 0.5]))
        edited["manifest.json"] = json.dumps(manifest)
    with warnings.catch_warnings(action="ignore"):
        try:
            model = load(repack(edited, tmp_path_factory.mktemp("edited") / "m"))
            assert all(explanations(model))
            assert len(model.predict(TABLE.drop("late"))) == len(TABLE)
        except InputError:
            pass
        except ValueError as error:  # scikit-learn's own check of a renamed column
            assert "feature names" in str(error)  # noqa: PT017


def test_damage_to_the_file(tmp_path):
    save(fitted("c45"), path := tmp_path / "m")
    content = path.read_bytes()
    flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
    for damaged, message in [
        (content[:-30], "damaged"),
        (flipped, "damaged"),
        (b"", "not a saved model"),
        (pickle.dumps(1), "not a saved model"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=message):
            load(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    edited = members("c45", tmp_path)
    edited["manifest.json"] = edited["manifest.json"].replace(b'"version": 2', b'"version": 3')
    with pytest.raises(InputError, match="Upgrade induce"):
        load(repack(edited, tmp_path / "m"))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    save(fitted("c45-rules"), path := tmp_path / "m")
    old = path.read_bytes()
    path.chmod(0o600)
    model = fitted("c45")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space left"):
            save(model, path)
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("m", old)]
    save(model, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_model_holds_nothing_of_the_columns_that_were_left_out(tmp_path):
    table = TABLE.with_columns(secret=TABLE["region"] + "-hush")
    learn(table, "late", "c45", ignore=["secret"], save=tmp_path / "m")
    assert b"hush" not in (tmp_path / "m").read_bytes()
