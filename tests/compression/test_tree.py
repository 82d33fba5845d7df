import dendropy
import naive_compression as naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from induce import InputError, load, quartet_tree, save
from induce.compression import quartets
from induce.core.errors import printable
from induce.core.steps import Steps


def own_distances(seed, n):
    edges = naive.random_tree(n, np.random.default_rng(seed))
    splits = {frozenset(map(str, s)) for s in naive.sides(edges, n) if 1 < len(s) < n - 1}
    return naive.path_lengths(edges, n), splits


def scattered(n):
    points = np.random.default_rng(0).normal(size=(n, 8))
    return np.linalg.norm(points[:, None] - points, axis=2)


def parsed(tree):
    return dendropy.Tree.get(
        data=tree.to_newick(), schema="newick", case_sensitive_taxon_labels=True
    )


@pytest.mark.parametrize(("seed", "n"), [(0, 30), (1, 30), (2, 30), (3, 4), (4, 320)])
def test_a_tree_is_recovered_from_its_own_distances(seed, n):
    d, splits = own_distances(seed, n)
    tree = quartet_tree(d)
    assert (tree.score, tree.splits, tree.evidence.searched) == (1, splits, n <= 300)
    read = parsed(tree)
    first, *others = read.taxon_namespace
    paths = read.phylogenetic_distance_matrix()
    found = [paths.distance(first, other) for other in others]
    np.testing.assert_allclose(found, [d[int(first.label), int(t.label)] for t in others], 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_alone_recovers_it_from_a_random_tree(seed):
    d, _ = own_distances(seed, 30)
    start = np.full((58, 3), -1)
    for a, b, _ in naive.random_tree(30, np.random.default_rng(seed + 100)):
        start[a, start[a].argmin()], start[b, start[b].argmin()] = b, a
    least, most = quartets.extremes(d)
    assert quartets.exact_score(start, d, least, most) < 0.6
    assert quartets.exact_score(quartets.search(start, d, least, 0, Steps()), d, least, most) == 1


def test_the_search_improves_on_neighbour_joining_unless_it_is_stopped():
    tree, stopped = quartet_tree(d := scattered(25)), quartet_tree(d, time_limit=1e-9)
    assert tree.score > tree.evidence.joining_score == stopped.score
    assert "cut short by the time limit" in str(stopped.evidence)
    assert quartet_tree(d).to_newick() == tree.to_newick()


def test_the_matrix_is_made_symmetric_and_left_alone():
    d, splits = own_distances(0, 8)
    skewed = np.triu(d) * 1.5 + np.tril(d) * 0.5 + np.eye(8)
    skewed.flags.writeable = False
    tree = quartet_tree(skewed)
    np.testing.assert_allclose(tree.distances, d)
    assert tree.splits == splits


def test_no_length_is_negative():
    d = [[0, 1, 1, 9], [1, 0, 9, 1], [1, 9, 0, 30], [9, 1, 30, 0]]
    assert min(leaf.edge_length for leaf in parsed(quartet_tree(d)).leaf_node_iter()) == 0


@pytest.mark.parametrize("n", [2, 3, 4, 9])
@pytest.mark.parametrize("distance", [0, 0.1])
def test_items_that_are_all_alike(n, distance):
    tree = quartet_tree(np.full((n, n), distance))
    assert tree.score == 1
    assert len(parsed(tree).leaf_nodes()) == len(str(tree).split("\n")) == n
    assert [len(set(tree.cut(k))) for k in range(1, n + 1)] == list(range(1, n + 1))


def test_a_deep_tree_needs_no_recursion():
    places = np.arange(1100.0)
    tree = quartet_tree(abs(places[:, None] - places) + 1)
    assert tree.to_newick().count("(") == tree.to_dot().count("--") - 1099 == 1098
    assert len(tree.explain(max_lines=20).split("\n")) == 20


def test_groups_are_families_and_not_pairs_of_twins():
    family = np.repeat([0, 1, 2], 5)
    d = np.where(family[:, None] == family, 0.95, 1.0)
    d[0, 1] = d[1, 0] = 0.05
    groups = quartet_tree(d).cut(3)
    np.testing.assert_array_equal(groups[:, None] == groups, family[:, None] == family)


@given(
    st.lists(
        st.text(st.sampled_from("aB_ '\"(),:;[]\\\né\x1b"), min_size=1),
        min_size=2,
        max_size=5,
        unique=True,
    )
)
def test_names_stay_text(names):
    tree = quartet_tree(1 - np.eye(len(names)), [f"x{name}" for name in names])
    expected = sorted(map(printable, tree.names))
    assert sorted(taxon.label for taxon in parsed(tree).taxon_namespace) == expected
    assert "\x1b" not in str(tree) + tree.to_dot()
    for line in tree.to_dot().replace("\\\\", "").replace('\\"', "").split("\n"):
        assert line.count('"') == 2 * ("label=" in line)


def test_a_tree_saves_and_a_damaged_one_is_refused(tmp_path):
    save(tree := quartet_tree(scattered(7), "abcdefg"), tmp_path / "tree")
    loaded = load(tmp_path / "tree")
    assert (loaded.to_newick(), loaded.evidence) == (tree.to_newick(), tree.evidence)
    inner = next(v for v in range(7, 12) if tree.parents[v] >= 0)
    for node, parent in [(0, 1), (0, 99), (0, -1), (inner, inner), (inner, -1)]:
        state = tree.to_state() | {"parents": np.where(np.arange(12) == node, parent, tree.parents)}
        with pytest.raises((ValueError, LookupError)):
            type(tree).from_state(state)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: quartet_tree([[0]]), "from 2 to"),
        (lambda: quartet_tree([1, 2, 3]), "square"),
        (lambda: quartet_tree([["a", 1], ["b", 0]]), "numbers alone"),
        (lambda: quartet_tree([[0, np.nan], [1, 0]]), r"\[0, 1\] is nan"),
        (lambda: quartet_tree([[0, -1], [-1, 0]]), "from 0 up"),
        (lambda: quartet_tree([[0, -1, 2], [3, 0, 1], [2, 1, 0]]), r"\[0, 1\] is -1"),
        (lambda: quartet_tree(np.ones((3, 3)), "aba"), "these recur: 'a'"),
        (lambda: quartet_tree(pd.DataFrame(np.eye(2), [*"ab"], [*"ba"])), "different orders"),
        (lambda: quartet_tree(np.ones((3, 3)), "ab"), "2 names for a matrix of 3"),
        (lambda: quartet_tree(np.ones((3, 3))).cut(4), "from 1 to the 3 items"),
        (lambda: quartet_tree(np.ones((3, 3))).explain("sql"), "text, newick or dot"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_a_frame_gives_its_names():
    d, names = scattered(4), tuple("wxyz")
    for labels in {"index": names}, {"columns": names}, {"index": names, "columns": names}:
        assert quartet_tree(pd.DataFrame(d, **labels)).names == names
    assert quartet_tree(pd.DataFrame(d, names, names), "abcd").names == tuple("abcd")
