"""Slow and obvious versions of the compression family, written from its definitions."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np

# The model "auto"

PIECE, TOLL, NOVELTY = 1 << 15, 0.04, 4
PHRASES = {1: 0.75, 6: 0.25}  # by length, the share of what is offered


class Literals:
    """The adaptive model of an item's own bytes."""

    def __init__(self, length):
        self.seen = bytes(2)
        self.counts = defaultdict(lambda: np.zeros(256))
        self.escapes, self.trust = [3.0] * 3, [0.5] * 17
        self.match, self.run = None, 0
        self.last_seen, self.slots = {}, 2 ** min(max(length.bit_length(), 8), 25)

    def _contexts(self):
        return [b"", self.seen[-1:], self.seen[-2:]]

    def _orders(self):
        """The distributions of order -1 to 2, and what each order leaves to the one below."""
        ps, leaves = [np.full(256, 1 / 256)], []
        for context, weight in zip(self._contexts(), self.escapes, strict=True):
            counts = self.counts[context]
            escape = weight * np.count_nonzero(counts) or 1
            ps.append((counts + escape * ps[-1]) / (counts.sum() + escape))
            leaves.append(escape / (counts.sum() + escape))
        return ps, leaves

    def _mixed(self, counted):
        if self.match is None:
            return counted
        trust = self.trust[self.run]
        return (1 - trust) * counted + trust * (np.arange(256) == self.seen[self.match])

    def distribution(self):
        return 2.0**-32 + (1 - 2.0**-24) * self._mixed(self._orders()[0][-1])

    def update(self, byte):
        ps, leaves = self._orders()
        for k, context in enumerate(self._contexts()):
            slope = math.prod(leaves[k:]) * (ps[k][byte] - ps[k + 1][byte]) / ps[3][byte]
            self.escapes[k] = min(max(self.escapes[k] * (1 + 0.05 * slope), 0.1), 1e4)
            self.counts[context][byte] += 1
        if self.match is not None:
            trust, right = self.trust[self.run], self.seen[self.match] == byte
            trust += (trust * right / self._mixed(ps[3])[byte] - trust) / 32
            self.trust[self.run] = min(max(trust, 2**-16), 1 - 2**-16)
            self.match, self.run = (self.match + 1, min(self.run + 1, 16)) if right else (None, 0)
        self.seen += bytes([byte])
        if len(self.seen) >= 2 + 12:
            slot = _hashed(gram := self.seen[-12:]) % self.slots
            earlier, place = self.last_seen.get(slot, (None, None))
            if self.match is None and earlier == gram:
                self.match = place
            self.last_seen[slot] = gram, len(self.seen)


def _hashed(gram):
    def scrambled(word):
        return word * 0x9E3779B97F4A7C15 % 2**64

    a, b, c = (int.from_bytes(gram[i : i + 8], "little") for i in (0, 2, 4))
    key = scrambled(scrambled(a) ^ b) ^ c
    signed = key - (key >> 63 << 64)
    return scrambled(signed ^ signed >> 32) >> 32


class Encoder:
    """An arithmetic coder in whole numbers. Probabilities may add up to less than 1."""

    def __init__(self):
        self.low, self.width, self.scale, self.bits = 0, 1, 0, 0.0

    def _edges(self, probabilities):
        shift = max(0, 160 - self.width.bit_length())
        self.low, self.width, self.scale = (
            self.low << shift,
            self.width << shift,
            self.scale + shift,
        )
        units = [int(p * (1 - 1e-12) * 2**90) for p in probabilities]
        assert sum(units) <= 2**90
        return [edge * self.width >> 90 for edge in itertools.accumulate(units, initial=0)]

    def _narrow(self, edges, symbol):
        self.low, self.width = self.low + edges[symbol], edges[symbol + 1] - edges[symbol]
        return symbol

    def code(self, probabilities, symbol):
        self.bits -= math.log2(probabilities[symbol])
        return self._narrow(self._edges(probabilities), symbol)

    def finish(self):
        n_bytes = (self.scale - self.width.bit_length() + 8) // 8
        return (-(-self.low << 8 * n_bytes >> self.scale)).to_bytes(n_bytes)


class Decoder(Encoder):
    def __init__(self, message):
        super().__init__()
        self.message = message

    def code(self, probabilities, _):
        edges = self._edges(probabilities)
        point = (int.from_bytes(self.message) << self.scale >> 8 * len(self.message)) - self.low
        return self._narrow(edges, sum(edge <= point for edge in edges) - 1)


def _uniform(coder, n, value):
    return coder.code([1 / n] * n, value)


def _count(coder, value):
    """With probability 1 / ((value + 1) (value + 2))."""
    n = 0
    while not coder.code([(n + 1) / (n + 2), 1 / (n + 2)], int(n == value)):
        n += 1
    return n


def transmit(coder, length, y=None):
    """The code of C(y). With a decoder, y is unknown and is returned."""
    model = Literals(length)
    for byte in y or bytes(length):
        model.update(coder.code(model.distribution(), byte))
    return model.seen[2:]


class _Given:
    """The state of coding y given x."""

    def __init__(self, coder, x, y):
        self.coder, self.x, self.y, self.model = coder, x, y, Literals(len(y))
        self.next = {n: defaultdict(lambda: np.zeros(256)) for n in PHRASES}
        for n, padded in itertools.product(PHRASES, [bytes(2) + x]):
            for i in range(len(x) - n + 1):
                for k in range(n):
                    self.next[n][padded[i : i + 2 + k]][padded[i + 2 + k]] += 1

    @property
    def at(self):
        return len(self.model.seen) - 2

    def emit(self, byte):
        self.recent += (-math.log2(self.model.distribution()[byte]) - self.recent) / 64
        self.model.update(byte)

    def gap(self, end):
        """Literals and phrases. A parse's share is given the bytes so far."""
        finished, unfinished = 1.0, []  # each of these is its share, its length and its gram so far
        while self.at < end:
            stay = 2 ** (-TOLL * min(self.recent, 8))
            unfinished += [
                (finished * (1 - stay) * share, n, self.model.seen[-2:])
                for n, share in PHRASES.items()
                if self.at + n <= end
            ]
            literal = finished * stay * self.model.distribution()
            going_on = [
                share * self.next[n][gram] / max(self.next[n][gram].sum(), 1)
                for share, n, gram in unfinished
            ]
            byte = self.coder.code(p := literal + sum(going_on), self.y[self.at])
            parses = [
                (shares[byte] / p[byte], n, gram + bytes([byte]))
                for shares, (_, n, gram) in zip(going_on, unfinished, strict=True)
            ]
            finished = literal[byte] / p[byte] + sum(s for s, n, g in parses if len(g) == 2 + n)
            unfinished = [(s, n, gram) for s, n, gram in parses if len(gram) < 2 + n]
            self.emit(byte)

    def copy(self, length, source):
        differ = [self.y[self.at + k] != self.x[source + k] for k in range(length)]
        left, swaps = _count(self.coder, sum(differ)), defaultdict(lambda: np.zeros(256))
        for k in range(length):
            byte, chance = self.x[source + k], left / (length - k)
            if self.coder.code([1 - chance, chance], int(differ[k])):
                counts, left = swaps[byte], left - 1
                p = (counts + NOVELTY * self.model.distribution()) / (counts.sum() + NOVELTY)
                counts[byte := self.coder.code(p, self.y[self.at])] += 1
            self.emit(byte)


def transmit_given(coder, x, length, y=None, copies=(), piece=PIECE):
    """The code of C(y | x). `copies` are (start, end, source), in order."""
    state = _Given(coder, x, y or bytes(length))
    for low in range(0, length, piece):
        high, state.recent = min(low + piece, length), 4.0
        own = [copy for copy in copies if low <= copy[0] < high]
        for k in range(_count(coder, len(own))):
            start, end, source = own[k] if own else (low, low + 1, 0)
            first = low + _uniform(coder, high - low, start - low)
            size = 1 + _uniform(coder, high - first, end - start - 1)
            source = _uniform(coder, len(x), source)
            state.gap(first)
            state.copy(size, source)
        state.gap(high)
    return state.model.seen[2:]


# Distances and neighbours


def ncd_loop(items, compress):
    """What everyone writes."""
    sizes, d = [len(compress(x)) for x in items], np.zeros((len(items), len(items)))
    for i, j in itertools.combinations(range(len(items)), 2):
        least, most = sorted([sizes[i], sizes[j]])
        d[i, j] = d[j, i] = max(len(compress(items[i] + items[j])) - least, 0) / most
    return d


def vote(distances, labels, k):
    """Of the classes with most votes, that of the nearest text."""
    nearest = sorted(range(len(labels)), key=distances.__getitem__)[:k]
    return Counter(labels[i] for i in nearest).most_common(1)[0][0]


def nearest_right(d, groups):
    """How many items have their nearest in their own group."""
    others = d + np.diag(np.full(len(d), np.inf))
    return sum(groups[i] == groups[j] for i, j in enumerate(others.argmin(axis=1)))


# Trees, as lists of edges (a, b, length), whose leaves are 0 to n - 1


def random_tree(n, random):
    edges = [(0, n), (1, n), (2, n)]
    for leaf in range(3, n):
        a, b = edges.pop(random.integers(len(edges)))
        edges += [(a, node := n + leaf - 2), (node, b), (node, leaf)]
    return [(a, b, random.uniform(0.1, 1)) for a, b in edges]


def _reach(edges, start, barred=None):
    neighbours = defaultdict(list)
    for a, b, length in edges:
        neighbours[a].append((b, length))
        neighbours[b].append((a, length))
    found, todo = {start: 0.0}, [start]
    for node in todo:
        for other, length in neighbours[node]:
            if other not in found and other != barred:
                found[other] = found[node] + length
                todo.append(other)
    return found


def path_lengths(edges, n):
    rows = [_reach(edges, leaf) for leaf in range(n)]
    return np.array([[row[leaf] for leaf in range(n)] for row in rows])


def sides(edges, n):
    """For each edge, the leaves on the side without leaf 0."""
    found = [frozenset(v for v in _reach(edges, a, b) if v < n) for a, b, _ in edges]
    return [frozenset(range(n)) - side if 0 in side else side for side in found]


def quartet_score(edges, d):
    hops = path_lengths([(a, b, 1) for a, b, _ in edges], len(d))
    cost = least = most = 0
    for u, v, w, x in itertools.combinations(range(len(d)), 4):
        pairings = [(u, v, w, x), (u, w, v, x), (u, x, v, w)]
        costs = [d[a, b] + d[c, e] for a, b, c, e in pairings]
        cost += costs[np.argmin([hops[a, b] + hops[c, e] for a, b, c, e in pairings])]
        least, most = least + min(costs), most + max(costs)
    return (most - cost) / (most - least) if most > least else 1.0


def all_trees(n):
    trees = [[(0, n, 1), (1, n, 1), (2, n, 1)]]
    for leaf in range(3, n):
        node = n + leaf - 2
        trees = [
            [*edges[:k], *edges[k + 1 :], (a, node, 1), (node, b, 1), (node, leaf, 1)]
            for edges in trees
            for k, (a, b, _) in enumerate(edges)
        ]
    return trees


def neighbour_joining(matrix):
    d = {i: {j: matrix[i, j] for j in range(len(matrix))} for i in range(len(matrix))}
    edges, new = [], len(matrix)
    while len(d) > 3:
        u = {i: sum(d[i][j] for j in d) / (len(d) - 2) for i in d}
        i, j = min(itertools.combinations(d, 2), key=lambda p: d[p[0]][p[1]] - u[p[0]] - u[p[1]])
        row_i, row_j = d.pop(i), d.pop(j)
        d[new] = {new: 0}
        for k in d.keys() - {new}:
            d[new][k] = d[k][new] = (row_i[k] + row_j[k] - row_i[j]) / 2
        edges += [(i, new, 1), (j, new, 1)]
        new += 1
    return edges + [(i, new, 1) for i in d]


def least_squares_lengths(edges, d):
    pairs = list(itertools.combinations(range(len(d)), 2))
    crossed = [[(i in side) != (j in side) for side in sides(edges, len(d))] for i, j in pairs]
    return np.linalg.lstsq(np.array(crossed, float), [d[pair] for pair in pairs])[0]
