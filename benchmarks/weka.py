"""Weka in this process, so that the JVM is warm and its start is not counted."""

import os
from functools import cache
from pathlib import Path

import numpy as np

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))  # Debian's weka


@cache
def java(name: str):
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM(classpath=[str(JAR)])
    return jpype.JClass(name)


def instances(X: np.ndarray, y: np.ndarray, n_categories: list[int]):
    """Weka's own form of the data. `n_categories` is 0 for numbers, and ends with the classes."""
    import jpype

    attributes = java("weka.core.FastVector")()
    for j, n in enumerate(n_categories):
        values = java("weka.core.FastVector")()
        for value in range(n):
            values.addElement(str(value))
        attributes.addElement(java("weka.core.Attribute")(f"x{j}", *[values] * bool(n)))
    data = java("weka.core.Instances")("data", attributes, len(X))
    data.setClassIndex(X.shape[1])
    for row in np.column_stack([X, y]).astype(np.float64):
        data.add(java("weka.core.Instance")(1.0, jpype.JArray.of(row)))
    return data


def j48(data):
    tree = java("weka.classifiers.trees.J48")()
    tree.buildClassifier(data)
    return tree


def accuracy(model, data) -> float:
    evaluation = java("weka.classifiers.Evaluation")(data)
    evaluation.evaluateModel(model, data)
    return evaluation.pctCorrect() / 100
