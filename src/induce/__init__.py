"""Learn rules from examples, read them, and see the evidence that they are right."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from induce.boosting.estimators import AdaBoostClassifier as AdaBoostClassifier
    from induce.boosting.estimators import LogitBoostClassifier as LogitBoostClassifier
    from induce.boosting.estimators import MadaBoostClassifier as MadaBoostClassifier
    from induce.compression.distance import code_length as code_length
    from induce.compression.distance import ncd as ncd
    from induce.compression.distance import ncd_matrix as ncd_matrix
    from induce.compression.estimators import NCDClassifier as NCDClassifier
    from induce.compression.tree import QuartetTree as QuartetTree
    from induce.compression.tree import quartet_tree as quartet_tree
    from induce.core.errors import InduceWarning as InduceWarning
    from induce.core.errors import InputError as InputError
    from induce.core.steps import Step as Step
    from induce.formats.baskets import read_baskets as read_baskets
    from induce.formats.tables import read_table as read_table
    from induce.geometry.ball import Ball as Ball
    from induce.geometry.enclosing import enclosing_ball as enclosing_ball
    from induce.itemsets.baskets import Baskets as Baskets
    from induce.itemsets.itemsets import Itemsets as Itemsets
    from induce.itemsets.rules import Rules as Rules
    from induce.linear.estimators import LinearSVC as LinearSVC
    from induce.linear.estimators import Perceptron as Perceptron
    from induce.mixture.estimate import Estimate as Estimate
    from induce.mixture.estimate import estimate as estimate
    from induce.mixture.estimators import GaussianMixture as GaussianMixture
    from induce.mixture.estimators import TableMixture as TableMixture
    from induce.svm.estimators import SVC as SVC
    from induce.trees.estimators import C45Classifier as C45Classifier
    from induce.trees.estimators import C45RulesClassifier as C45RulesClassifier
    from induce.workflows.associations import association_rules as association_rules
    from induce.workflows.associations import frequent_itemsets as frequent_itemsets
    from induce.workflows.clustering import cluster_table as cluster_table
    from induce.workflows.clusters import ClusterModel as ClusterModel
    from induce.workflows.comparing import compare_files as compare_files
    from induce.workflows.comparing import rank_files as rank_files
    from induce.workflows.learning import learn as learn
    from induce.workflows.model import Model as Model
    from induce.workflows.storage import load as load
    from induce.workflows.storage import save as save

__version__ = "0.3.0"

_HOMES = {
    "AdaBoostClassifier": "boosting.estimators",
    "Ball": "geometry.ball",
    "Baskets": "itemsets.baskets",
    "C45Classifier": "trees.estimators",
    "C45RulesClassifier": "trees.estimators",
    "ClusterModel": "workflows.clusters",
    "Estimate": "mixture.estimate",
    "GaussianMixture": "mixture.estimators",
    "InduceWarning": "core.errors",
    "InputError": "core.errors",
    "Itemsets": "itemsets.itemsets",
    "LinearSVC": "linear.estimators",
    "LogitBoostClassifier": "boosting.estimators",
    "MadaBoostClassifier": "boosting.estimators",
    "Model": "workflows.model",
    "NCDClassifier": "compression.estimators",
    "Perceptron": "linear.estimators",
    "QuartetTree": "compression.tree",
    "Rules": "itemsets.rules",
    "SVC": "svm.estimators",
    "Step": "core.steps",
    "TableMixture": "mixture.estimators",
    "association_rules": "workflows.associations",
    "cluster_table": "workflows.clustering",
    "code_length": "compression.distance",
    "compare_files": "workflows.comparing",
    "enclosing_ball": "geometry.enclosing",
    "estimate": "mixture.estimate",
    "frequent_itemsets": "workflows.associations",
    "learn": "workflows.learning",
    "load": "workflows.storage",
    "ncd": "compression.distance",
    "ncd_matrix": "compression.distance",
    "quartet_tree": "compression.tree",
    "rank_files": "workflows.comparing",
    "read_baskets": "formats.baskets",
    "read_table": "formats.tables",
    "save": "workflows.storage",
}

if not TYPE_CHECKING:  # a type checker should reject a misspelt name
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'induce' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"induce.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
