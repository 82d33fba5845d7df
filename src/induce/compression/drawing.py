"""A tree of items as text, Newick and DOT. A tree may be too deep for recursion."""

import heapq
import re
from collections.abc import Sequence
from typing import NamedTuple

from induce.core.arrays import Floats, Longs
from induce.core.errors import printable
from induce.core.explain.dot import quoted


class Shape(NamedTuple):
    names: Sequence[str]
    children: list[list[int]]  # the smaller clade first
    lengths: list[float]
    sizes: list[int]  # how many leaves are under each node
    nodes: list[int]  # from the root, each clade before the next


def shape_of(names: Sequence[str], parents: Longs, lengths: Floats) -> Shape:
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents.tolist()):
        if parent >= 0:
            children[parent].append(node)
    root, sizes, first = int(parents.argmin()), [1] * len(parents), list(range(len(parents)))
    for node in reversed(_preorder(children, root)):
        if children[node]:
            children[node].sort(key=lambda child: (sizes[child], first[child]))
            sizes[node] = sum(sizes[child] for child in children[node])
            first[node] = min(first[child] for child in children[node])
    return Shape(names, children, lengths.tolist(), sizes, _preorder(children, root))


def _preorder(children: list[list[int]], root: int) -> list[int]:
    nodes, stack = [], [root]
    while stack:
        nodes.append(node := stack.pop())
        stack += reversed(children[node])
    return nodes


def text(tree: Shape, max_lines: int | None) -> str:
    """A line for each leaf, or for each folded clade. The lengths of edges are not drawn."""
    unfolded, lines = _unfolded(tree, max_lines), []
    stack = [(tree.nodes[0], "", "")]  # a node, what leads to it, and what runs on below that
    while stack:
        node, lead, below = stack.pop()
        if node not in unfolded:
            lines.append(f"{lead}─ {_label(tree, node)}")
            continue
        first, *middle, last = tree.children[node]
        stack.append((last, below + "└─", below + "  "))
        stack += [(child, below + "├─", below + "│ ") for child in middle]
        stack.append((first, lead + "┬─", below + "│ "))
    return "\n".join(lines)


def _unfolded(tree: Shape, max_lines: int | None) -> set[int]:
    """The inner nodes to draw: the largest, until there are so many lines."""
    unfolded: set[int] = set()
    largest, lines = [(0, tree.nodes[0])], 1
    while largest and (max_lines is None or lines < max_lines or not unfolded):
        unfolded.add(node := heapq.heappop(largest)[1])
        lines += len(tree.children[node]) - 1
        for child in tree.children[node]:
            if tree.children[child]:
                heapq.heappush(largest, (-tree.sizes[child], child))
    return unfolded


def _label(tree: Shape, node: int) -> str:
    more = tree.sizes[node] - 1
    while tree.children[node]:
        node = tree.children[node][0]
    return printable(tree.names[node]) + (f" [and {more:,} more]" if more else "")


def newick(tree: Shape) -> str:
    parts: list[str] = []
    stack: list[int | str] = [";", root := tree.nodes[0]]
    while stack:
        if isinstance(node := stack.pop(), str):
            parts.append(node)
            continue
        length = "" if node == root else f":{tree.lengths[node]:.6g}"
        if tree.children[node]:
            listed = [token for child in reversed(tree.children[node]) for token in (child, ",")]
            stack += [")" + length, *listed[:-1], "("]
        else:
            parts.append(_newick_name(tree.names[node]) + length)
    return "".join(parts)


def _newick_name(name: str) -> str:
    """An underscore is quoted too, since outside quotes it stands for a space."""
    if re.fullmatch(r"[A-Za-z0-9.-]+", name):
        return name
    return "'" + printable(name).replace("'", "''") + "'"


def dot(tree: Shape) -> str:
    lines = ["graph {", "layout=neato; overlap=false;", "node [shape=point, fontname=Helvetica];"]
    lines += [
        f"{leaf} [shape=plaintext, label={quoted(printable(name))}];"
        for leaf, name in enumerate(tree.names)
    ]
    lines += [f"{node} -- {child};" for node in tree.nodes for child in tree.children[node]]
    return "\n  ".join(lines) + "\n}"
