"""What varies between the boosters: how a weak rule votes, and how the cases are then weighed.

Scores are log-odds. With two classes there is one, for the second class; with more, there is one
for each and they sum to 0. F is the score of a case's own class, or half its log-odds.

AdaBoost    weight exp(-F). Freund and Schapire (1997); Zhu, Zou, Rosset and Hastie (2009)
MadaBoost   weight min(1, exp(-F)). Domingo and Watanabe (2000)
LogitBoost  weight p(1 - p) on the response z = (y - p) / weight, for each score. Friedman, Hastie
            and Tibshirani (2000). The weight is raised if need be to keep z within MOST_Z.

A response is held as two weights, on -MOST_Z and MOST_Z, so that one search serves all three.
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.kernel import inner, kernel, reordered, unsigned
from induce.core.vector import exp2, part

ADABOOST, MADABOOST, LOGITBOOST = range(3)
DISCRETE, REAL, NEWTON = range(3)  # ways to vote
MOST_Z = 4.0
NO_ERROR = 1e-10
CHUNK = 256  # cases whose scores stay in cache
_LOG2_E = 1 / math.log(2)
_GRID = 2.0**40  # votes are multiples of its inverse, so that their sums are exact in any order


class Voting(NamedTuple):
    way: int
    n_classes: int
    learning_rate: float
    cases: float  # what the weights stand for

    @property
    def per_round(self) -> int:
        """Weak rules."""
        return self.n_classes if self.way == NEWTON and self.n_classes > 2 else 1

    @property
    def width(self) -> int:
        """The scores on which one rule votes."""
        return 1 if self.way == NEWTON or self.n_classes == 2 else self.n_classes


class Cases(NamedTuple):
    y: Ints
    start: Floats  # (n_cases,) the weights before any round
    scores: Floats  # (n_scores, n_cases)
    weights: Floats  # (n_rules, 2 * n_cases), or (1, n_cases) as `Histograms` has it


def on_grid(votes: Floats) -> Floats:
    return np.rint(votes * _GRID) / _GRID


@inner
def _favourite(opinion: Floats) -> int:
    best = 0
    for k in range(1, len(opinion)):
        if opinion[k] > opinion[best] * (1 + 1e-9):
            best = k
    return best


@kernel
def judge(
    v: Voting, opinions: Floats, totals: Floats, doubt: float, votes: Floats
) -> tuple[float, float]:
    """Fill in the votes of a weak rule. Returns its weighted error and its say.

    For each outcome of the rule, `opinions` has what it takes the classes' weights to be, and
    `totals` what they are. For NEWTON the error is replaced by the gradient that the votes follow.
    """
    weight = wrong = 0.0
    for leaf in range(len(totals)):
        named = _favourite(opinions[leaf])
        for k in range(totals.shape[1]):
            weight += totals[leaf, k]
            wrong += totals[leaf, k] if k != named else 0.0
    error, say = max(wrong / weight, 0.0), v.learning_rate
    if v.way == DISCRETE:
        odds = (1 - error) / error if error > NO_ERROR else 2 * v.cases + 1
        say *= math.log(max(odds * (v.n_classes - 1), 1.0))
    cast_votes(v, opinions, say, doubt, votes)
    return MOST_Z * (weight - 2 * wrong) if v.way == NEWTON else error, say


@kernel
def cast_votes(v: Voting, opinions: Floats, say: float, doubt: float, votes: Floats) -> None:
    """(n_outcomes, n_scores). `doubt` is added to each weight of which a logarithm is taken."""
    n = v.n_classes
    for leaf in range(len(opinions)):
        opinion, vote = opinions[leaf], votes[leaf]
        if v.way == NEWTON:
            z = MOST_Z * (opinion[1] - opinion[0]) / max(opinion[1] + opinion[0], 1e-300)
            vote[0] = min(max(z, -MOST_Z), MOST_Z) * (1.0 if n == 2 else (n - 1) / n)
        else:
            named, mean, first = _favourite(opinion), 0.0, 0.0
            for k in range(n):
                term = (
                    math.log(max(opinion[k], 0.0) + doubt) if v.way == REAL else 1.0 * (k == named)
                )
                vote[k if n > 2 else 0], mean = term, mean + term / n
                first = first if k else term
            for k in range(len(vote)):
                vote[k] -= mean if n > 2 else first
        for k in range(len(vote)):
            vote[k] = np.rint(say * vote[k] * _GRID) / _GRID


@kernel
def add_votes(scores: Floats, first: int, leaves: Ints, votes: Floats, lo: int, hi: int) -> None:
    """To the scores from `first` on, of cases lo..hi."""
    leaf = part(leaves, lo, hi - lo)
    for k in range(votes.shape[1]):
        score = part(scores[first + k], lo, hi - lo)
        if len(votes) == 3:  # as in a stump. A choice vectorises, and a look-up does not
            a, b, c = votes[0, k], votes[1, k], votes[2, k]
            for i in range(len(score)):
                score[i] += c if leaf[i] == 2 else b if leaf[i] == 1 else a
        else:
            for i in range(len(score)):
                score[i] += votes[unsigned(leaf[i]), k]


@kernel
def reweigh(
    rule: int, c: Cases, shift: float, lo: int, hi: int, room: Floats
) -> tuple[float, float, float, float]:
    """Weigh cases lo..hi by their scores. Exponential weights are divided by exp(shift).

    Returns four sums: the starting weight of the cases that are wrong; a loss that is at least
    as much; the weights, or LogitBoost's 1 - p; and those without the starting weights.
    `room` is (4, CHUNK).
    """
    wrong = loss = total = peak = 0.0
    cap, n_scores = 0.0 if rule == MADABOOST else np.inf, len(c.scores)
    for at in range(lo, hi, CHUNK):
        n = min(CHUNK, hi - at)
        y, start = part(c.y, at, n), part(c.start, at, n)
        if n_scores == 1:
            score, pairs = part(c.scores[0], at, n), part(c.weights[0], 2 * at, 2 * n)
            if rule == LOGITBOOST:
                sums = _two_logistic(y, start, score, pairs)
            else:
                sums = _two_exponential(y, start, score, cap, shift, pairs)
        else:
            errors = _compare(c.scores, at, y, start, room)
            if rule == LOGITBOOST:
                more = _many_logistic(c, at, y, start, room)
            else:
                more = _many_exponential(start, cap, shift, part(c.weights[0], at, n), room)
            sums = errors, more[0], more[1], more[2]
        wrong, loss, total, peak = wrong + sums[0], loss + sums[1], total + sums[2], peak + sums[3]
    return wrong, loss, total, peak


@kernel
def multiply(c: Cases, leaves: Ints, votes: Floats, lo: int, hi: int) -> tuple[float, float]:
    """`add_votes` and `reweigh` for two-class AdaBoost and a stump, with no exp for each case.

    Returns the starting weight of the cases that are wrong, and the sum of the weights.
    """
    n = hi - lo
    rows = part(c.y, lo, n), part(c.start, lo, n), part(c.scores[0], lo, n), part(leaves, lo, n)
    return _multiply(*rows, votes[1, 0], votes[2, 0], part(c.weights[0], 2 * lo, 2 * n))


@reordered
def _multiply(
    y: Ints, start: Floats, score: Floats, leaf: Ints, left: float, right: float, pairs: Floats
) -> tuple[float, float]:
    wrong = total = 0.0
    a, b, c, d = math.exp(left / 2), math.exp(right / 2), math.exp(-left / 2), math.exp(-right / 2)
    for i in range(len(y)):
        score[i] = now = score[i] + (left if leaf[i] == 1 else right)
        wrong += start[i] if (now > 0) != (y[i] > 0) else 0.0
    for i in range(len(y)):
        pairs[2 * i] = one = pairs[2 * i] * (a if leaf[i] == 1 else b)
        pairs[2 * i + 1] = other = pairs[2 * i + 1] * (c if leaf[i] == 1 else d)
        total += one + other
    return wrong, total


@inner
def _exp(x: float) -> float:
    return float(exp2(x * _LOG2_E))


@inner
def _exponential(own: float, cap: float, shift: float) -> float:
    return _exp((-own if -own < cap else cap) - shift)


@inner
def _respond(pairs: Floats, i: int, start: float, gradient: float) -> None:
    size = abs(gradient)
    weight = size * (1 - size if size < 1 - 1 / MOST_Z else 1 / MOST_Z)
    pairs[2 * i] = start * (weight - gradient / MOST_Z) / 2
    pairs[2 * i + 1] = start * (weight + gradient / MOST_Z) / 2


@reordered
def _two_exponential(
    y: Ints, start: Floats, score: Floats, cap: float, shift: float, pairs: Floats
) -> tuple[float, float, float, float]:
    wrong = total = peak = 0.0
    for i in range(len(y)):
        factor = _exponential(score[i] / 2 if y[i] else -score[i] / 2, cap, shift)
        weight = start[i] * factor
        pairs[2 * i], pairs[2 * i + 1] = 0.0 if y[i] else weight, weight if y[i] else 0.0
        wrong += start[i] if (score[i] > 0) != (y[i] > 0) else 0.0
        total, peak = total + weight, peak + factor
    return wrong, total * math.exp(min(shift, 600.0)), total, peak


@reordered
def _two_logistic(
    y: Ints, start: Floats, score: Floats, pairs: Floats
) -> tuple[float, float, float, float]:
    wrong = total = 0.0
    for i in range(len(y)):
        odds, mistaken = _exp(-abs(score[i])), (score[i] > 0) != (y[i] > 0)
        miss = (1.0 if mistaken else odds) / (1 + odds)
        _respond(pairs, i, start[i], miss if y[i] else -miss)
        wrong += start[i] if mistaken else 0.0
        total += start[i] * miss
    return wrong, 2 * total, total, 0.5


@reordered
def _compare(scores: Floats, at: int, y: Ints, start: Floats, room: Floats) -> float:
    """Leaves each case's own score in room[0], and its best rival's in room[1]."""
    own, rival, earlier, n = room[0], room[1], room[2], len(y)
    for i in range(n):
        rival[i] = -np.inf
    for k in range(len(scores)):
        score = part(scores[k], at, n)
        for i in range(n):
            mine, value, best, kept, before = y[i] == k, score[i], rival[i], own[i], earlier[i]
            own[i], earlier[i] = value if mine else kept, best if mine else before
            rival[i] = value if (value > best) & (y[i] != k) else best
    wrong = 0.0
    for i in range(n):
        wrong += start[i] if (own[i] < rival[i]) | (own[i] == earlier[i]) else 0.0
    return wrong


@reordered
def _many_exponential(
    start: Floats, cap: float, shift: float, weights: Floats, room: Floats
) -> tuple[float, float, float]:
    own, rival = room[0], room[1]
    loss = total = peak = 0.0
    for i in range(len(start)):
        factor = _exponential(own[i], cap, shift)
        weights[i] = start[i] * factor
        loss += start[i] * _exponential((own[i] - rival[i]) / 2, 0.0, 0.0)
        total, peak = total + start[i] * factor, peak + factor
    return loss, total, peak


@reordered
def _many_logistic(
    c: Cases, at: int, y: Ints, start: Floats, room: Floats
) -> tuple[float, float, float]:
    own, top, others, scale, n = room[0], room[1], room[2], room[3], len(y)
    for i in range(n):
        top[i], others[i] = own[i] if own[i] > top[i] else top[i], 0.0
    for k in range(len(c.scores)):
        score, powers = part(c.scores[k], at, n), part(c.weights[k], 2 * at, 2 * n)
        for i in range(n):
            power = _exp(score[i] - top[i])
            powers[2 * i] = powers[2 * i + 1] = power
            others[i] += 0.0 if y[i] == k else power
    total = 0.0
    for i in range(n):
        scale[i] = 1 / (others[i] + _exp(own[i] - top[i]))
        total += start[i] * others[i] * scale[i]
    for k in range(len(c.scores)):
        pairs = part(c.weights[k], 2 * at, 2 * n)
        for i in range(n):
            rest, power = others[i], pairs[2 * i]
            _respond(pairs, i, start[i], (rest if y[i] == k else -power) * scale[i])
    return 2 * total, total, 0.5


@kernel
def brier_score(c: Cases) -> float:
    """The sum of squared errors of the probabilities, from LogitBoost's responses."""
    total = 0.0
    for k in range(len(c.weights)):
        total += _squares(c.weights[k], c.start)
    return total * MOST_Z**2


@reordered
def _squares(pairs: Floats, start: Floats) -> float:
    total = 0.0
    for i in range(len(start)):
        total += (pairs[2 * i + 1] - pairs[2 * i]) ** 2 / start[i]
    return total
