"""Saved models: one zip file of a JSON manifest and plain arrays. Loading one runs no code."""

import json
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from induce import __version__
from induce.core.errors import InputError, warn
from induce.core.files import PathLike, replacing
from induce.core.state import State, Stateful, require

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

# A kind's name is part of the format; where its class lives is not.
KINDS = {
    "Model": "induce.workflows.model",
    "C45Classifier": "induce.trees.estimators",
    "C45RulesClassifier": "induce.trees.estimators",
    "SVC": "induce.svm.estimators",
    "LinearSVC": "induce.linear.estimators",
    "Perceptron": "induce.linear.estimators",
    "AdaBoostClassifier": "induce.boosting.estimators",
    "MadaBoostClassifier": "induce.boosting.estimators",
    "LogitBoostClassifier": "induce.boosting.estimators",
    "NCDClassifier": "induce.compression.estimators",
    "QuartetTree": "induce.compression.tree",
    "Ball": "induce.geometry.ball",
    "Itemsets": "induce.itemsets.itemsets",
    "Rules": "induce.itemsets.rules",
    "GaussianMixture": "induce.mixture.estimators",
    "TableMixture": "induce.mixture.estimators",
    "ClusterModel": "induce.workflows.clusters",
    "Estimate": "induce.mixture.estimate",
}
_DTYPES = {"int32": "<i4", "int64": "<i8", "float64": "<f8"}


def save(result: Stateful, path: PathLike) -> None:
    """Write a model or a fitted estimator, whole or not at all. It replaces only another model."""
    kind = type(result).__name__
    if KINDS.get(kind) != type(result).__module__:
        raise TypeError(f"Cannot save a {kind}; only {', '.join(KINDS)}.")
    check_replaceable(path)
    arrays: list[NDArray[Any]] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.name in _DTYPES:
            arrays.append(value.astype(_DTYPES[value.dtype.name]))
            return {"$array": len(arrays) - 1, "dtype": value.dtype.name, "shape": value.shape}
        return value.tolist() if hasattr(value, "tolist") else list(value)

    header = {"format": "induce", "version": FORMAT_VERSION, "written_by": __version__}
    manifest = json.dumps(header | {"kind": kind, "state": result.to_state()}, default=plain)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a fixed date, so the same model is the same bytes.
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for i, array in enumerate(arrays):
            archive.writestr(zipfile.ZipInfo(f"arrays/{i}"), array.tobytes())
    if held := getattr(getattr(result, "hypothesis_", result), "holds", ""):
        warn(f"{path} holds {held}. Share it only with those who may see the data.")


def check_replaceable(path: PathLike) -> None:
    """Only the start of the file is read, so that a damaged model can be fitted again."""
    if Path(path).is_file():
        with Path(path).open("rb") as file:
            start = file.read(200)
        if start and not (start.startswith(b"PK") and b'"format": "induce"' in start):
            raise InputError(
                f"{path}: this file is not a saved model, so it is not replaced. "
                "Save to another name, or delete it first."
            )


def load(path: PathLike) -> Any:
    """Read what `save` wrote. A damaged file raises `InputError`."""
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path}: this is not a saved model. `induce fit --save` writes one.")
        try:
            return _read(zipfile.ZipFile(file), path)
        except InputError:
            raise
        except Exception as error:  # damage shows as any error that a reader can raise
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
            raise InputError(
                f"{path}: the model is damaged ({cause}). Restore a copy, or fit it again."
            ) from error


def _read(archive: zipfile.ZipFile, path: PathLike) -> Any:
    if MANIFEST not in archive.namelist() and "[Content_Types].xml" in archive.namelist():
        raise InputError(f"{path}: this is a workbook, not a saved model. The model comes first.")
    # Stored bytes cannot unpack to more memory than the file has.
    require([i.compress_type == zipfile.ZIP_STORED for i in archive.infolist()], "it is compressed")
    text = archive.read(MANIFEST)
    header = json.loads(text)
    require(header["format"] == "induce", "the format is another program's")
    if header["version"] > FORMAT_VERSION or header["kind"] not in KINDS:
        raise InputError(
            f"{path}: it was written by induce {header['written_by']}, in a form that "
            f"{__version__} cannot read. Upgrade induce."
        )
    unread = set(archive.namelist())

    def with_arrays(entry: dict[str, Any]) -> Any:
        if "$array" not in entry:
            return entry
        unread.remove(member := f"arrays/{entry['$array']}")
        stored = np.frombuffer(archive.read(member), _DTYPES[entry["dtype"]])
        return stored.reshape(entry["shape"]).astype(entry["dtype"])

    state = json.loads(text, object_hook=with_arrays)["state"]
    if header["version"] == 1 and header["kind"] == "Model":
        state = _from_version_1(state)
    return getattr(import_module(KINDS[header["kind"]]), header["kind"]).from_state(state)


def _from_version_1(model: State) -> State:
    """Every model was then judged by its accuracy, and none was chosen among others."""
    if scores := model["scores"]:
        scores |= {"metric": "accuracy", "score": scores["accuracy"]}
        scores |= {f"score_{name}": scores[name] for name in ("interval", "baseline")}
    goal = {"metric": "accuracy", "positive": None, "costs": None}
    return model | {"goal": goal, "emphasis": None, "leaderboard": None}
