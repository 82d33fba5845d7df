import argparse
import importlib
import sys

from benchmarks.harness import machine, run

FAMILIES = [
    "c45",
    "svm",
    "linear",
    "boosting",
    "ball",
    "auto",
    "compression",
    "itemsets",
    "mixture",
    "command",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"any of {FAMILIES}")
parser.add_argument("--only", default="", metavar="TEXT", help="cases whose name holds this")
arguments = parser.parse_args()
if unknown := set(arguments.families) - set(FAMILIES):
    parser.error(f"unknown family: {min(unknown)}")

print(machine())
met = [
    run(case)
    for family in arguments.families or FAMILIES
    for case in importlib.import_module(f"benchmarks.{family}").cases(arguments.only)
]
sys.exit(0 if all(met) else 1)
