"""A tree while it is being built: records that can be added, grafted and cut."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, Records, record
from induce.core.kernel import inner, kernel
from induce.trees.tree import LEAF, Tree

NONE = -1

NODE = record(
    key=float,  # a value that leads here from the parent's test
    threshold=float,
    weight=float,
    estimate=float,  # pessimistic errors of the subtree
    grown_errors=float,  # training errors of the subtree as grown; NaN until known
    parent=np.int32,  # the truth, from which `link` derives the next two
    child=np.int32,
    sibling=np.int32,
    column=np.int32,
    start=np.int32,  # of the node's cases, while pruning
    n_cases=np.int32,
    fractional=bool,  # the subtree tests a column that has unknown values
)


@inner
def add_node(nodes: Records, at: int, parent: int, key: float) -> None:
    node = nodes[at]
    node.key, node.parent, node.column, node.n_cases = key, parent, LEAF, 0
    node.threshold = node.grown_errors = np.nan
    node.child = node.sibling = NONE


def new_root(room: int) -> Records:
    nodes = np.zeros(room, NODE)
    nodes[0] = (0, np.nan, 0, 0, np.nan, NONE, NONE, NONE, LEAF, 0, 0, 0)
    return nodes


def link(nodes: Records) -> None:
    """Thread each node's children, in order of key."""
    _link(nodes, np.argsort(nodes["key"]))


@kernel
def _link(nodes: Records, by_key: Longs) -> None:
    for i in range(len(nodes)):
        nodes[i].child = NONE
    for i in range(len(nodes) - 1, -1, -1):
        node = nodes[by_key[i]]
        if node.parent != NONE:
            node.sibling = nodes[node.parent].child
            nodes[node.parent].child = by_key[i]


@kernel
def _breadth_first(nodes: Records, order: Ints) -> int:
    """List the nodes that the root reaches, and point their `parent` into that list."""
    order[0], at, n = 0, 0, 1
    while at < n:
        child = nodes[order[at]].child
        while child != NONE:
            order[n], nodes[child].parent = child, at
            n += 1
            child = nodes[child].sibling
        at += 1
    return n


@dataclass(frozen=True)
class Draft:
    nodes: Records
    counts: Floats  # (n_nodes, n_classes)

    def tidied(self) -> Self:
        """What pruning has left, breadth first. The draft itself is used up."""
        link(self.nodes)
        order = np.empty(len(self.nodes), np.int32)
        order = order[: _breadth_first(self.nodes, order)]
        return type(self)(self.nodes.take(order), self.counts.take(order, axis=0))

    def grafted(self, scions: list[tuple[int, "Draft"]]) -> Self:
        """Each scion's branches joined to the given node, for which its root stands."""
        nodes, counts, n = [self.nodes], [self.counts], len(self.nodes)
        for stock, scion in scions:
            self.nodes["threshold"][stock] = scion.nodes["threshold"][0]
            parent = scion.nodes["parent"][1:]
            parent[:] = np.where(parent == 0, stock, parent + (n - 1))
            nodes.append(scion.nodes[1:])
            counts.append(scion.counts[1:])
            n += len(parent)
        joined = np.concatenate([part.view(np.uint8) for part in nodes]).view(NODE)
        return type(self)(joined, np.concatenate(counts))

    def as_tree(self, n_categories: Ints) -> Tree:
        """The finished form of a tidied draft."""
        nodes = self.nodes
        first_child = np.searchsorted(nodes["parent"], np.arange(len(nodes) + 1))
        column = np.where(np.diff(first_child) > 0, nodes["column"], LEAF)
        by_threshold = (column != LEAF) & (n_categories[column] == 0)
        category = np.where(by_threshold[nodes["parent"]], 0, nodes["key"])
        # Fractional cases leave rounding in the last bits, which must not decide a tie.
        mantissa, exponent = np.frexp(self.counts)
        return Tree(
            column=column,
            threshold=np.where(by_threshold, nodes["threshold"], np.nan),
            first_child=first_child.astype(np.int32),
            category=category.astype(np.int32),
            counts=np.ldexp(np.rint(mantissa * 2.0**42), exponent - 42),
            n_categories=n_categories,
        )
