"""`induce fit`"""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from induce.cli.console import Console
from induce.cli.options import add_table, assignment, table_options
from induce.core.errors import InputError

SUMMARY = "learn a classifier from a table, and show it with its accuracy"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--target", metavar="COL", help="the column to predict, unless the file declares it")
    add(
        "--learner",
        default="auto",
        metavar="NAME",
        help="auto (the default) compares c45, c45-rules, svm, linear-svm, perceptron, adaboost, "
        "madaboost and logitboost; ncd compresses text",
    )
    add(
        "--set",
        type=assignment,
        metavar="NAME=VALUE",
        help="a setting, such as max_depth=3 or C=10",
        **many,
    )
    add("--save", metavar="MODEL", help="write the model to this file")
    add("--time-limit", type=float, metavar="SECONDS", help="then keep what has been learned")
    add_table(parser)
    add = parser.add_argument_group("columns").add_argument
    add("--ignore", metavar="COL", help="leave a column out; may be repeated", **many)
    add(
        "--type",
        type=assignment,
        metavar="COL=KIND",
        help="number, category, date, text or ignored",
        **many,
    )
    add("--weight", metavar="COL", help="how many times each row counts")
    add = parser.add_argument_group("what to aim at").add_argument
    add("--metric", metavar="NAME", help="accuracy, balanced-accuracy, f1 or auc")
    add("--positive", metavar="CLASS", help="for f1, auc and --cost; of two, the rarer by default")
    add("--cost", metavar="[CLASS=]N", help="of getting such a row wrong; others cost 1", **many)
    add("--require", choices=["sql"], type=str.lower, help="keep to models that can be exported")
    add("--budget", type=float, default=1, metavar="N", help="let auto do N times the usual work")
    add = parser.add_argument_group("validation").add_argument
    add("--test", metavar="TABLE", help="score on this table in place of cross-validation")
    add("--test-sheet", metavar="NAME", help="of the test workbook, or else of TABLE")
    add(
        "--folds", type=int, metavar="N", help="default: 10; 5 for auto or 100,000 rows; 0 for none"
    )
    add("--group", metavar="COL", help="keep the rows of one group in one fold")
    add("--time", metavar="COL", help="predict each fold from earlier rows only")
    add("--seed", type=int, default=0, metavar="N", help="for drawing the folds (default: 0)")


def _setting(text: str) -> Any:
    try:
        return json.loads(text.lower().replace("none", "null"))
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return text


def _costs(given: list[str]) -> Any:
    parts = [text.rpartition("=") for text in given]
    costs = {label.strip(): _setting(amount) for label, _, amount in parts}
    if "" in costs and len(given) > 1:
        raise InputError("With several costs, name the class of each: --cost CLASS=N.")
    return costs.get("", costs or None)


def run(arguments: Namespace, console: Console) -> None:
    from induce import learn

    passed = "test", "ignore", "group", "time", "weight", "folds", "seed", "save", "time_limit"
    aims = "metric", "positive", "require", "budget"
    model = learn(
        arguments.table,
        arguments.target,
        arguments.learner,
        settings={name.replace("-", "_"): _setting(text) for name, text in arguments.set},
        types={name: kind.lower() for name, kind in arguments.type},
        cost=_costs(arguments.cost),
        test_sheet=arguments.test_sheet,
        callback=console.progress,
        **{name: getattr(arguments, name) for name in (*passed, *aims)},
        **table_options(arguments),
    )
    if arguments.json:
        console.json(model.to_json())
    else:
        console.text(str(model))
    if arguments.save:
        console.notice(f"saved the model as {arguments.save}.")
