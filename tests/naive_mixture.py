"""EM as its definitions read, a row and a component at a time. NaN is a missing value."""

import math

import numpy as np


def as_matrices(covariances, shape, k, d):
    if shape == "full":
        return np.array(covariances)
    if shape == "tied":
        return np.array([covariances] * k)
    return np.array([np.eye(d) * own for own in covariances])


def log_normal(x, mean, covariance):
    """Of the known part of x."""
    known = ~np.isnan(x)
    z, part = (x - mean)[known], covariance[np.ix_(known, known)]
    return -(z @ np.linalg.solve(part, z) + np.linalg.slogdet(math.tau * part)[1]) / 2


def log_joint(X, weights, means, matrices):
    components = list(zip(weights, means, matrices, strict=True))
    return np.array([[math.log(w) + log_normal(x, m, c) for w, m, c in components] for x in X])


def posterior(joint):
    """Each row's log density, and its responsibilities."""
    densities = np.logaddexp.reduce(joint, axis=1)
    return densities, np.exp(joint - densities[:, None])


def expected(x, mean, covariance):
    """The mean and the covariance of the whole row, given its known part."""
    known, gaps = ~np.isnan(x), np.isnan(x)
    slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, gaps)]).T
    whole, doubt = x.copy(), np.zeros_like(covariance)
    whole[gaps] = mean[gaps] + slopes @ (x - mean)[known]
    gap_part = np.ix_(gaps, gaps)
    doubt[gap_part] = covariance[gap_part] - slopes @ covariance[np.ix_(known, gaps)]
    return whole, doubt


def step(X, row_weights, shape, weights, means, matrices, floor):
    """The mean log-likelihood before an iteration, and the parameters after it."""
    densities, shares = posterior(log_joint(X, weights, means, matrices))
    shares = shares * row_weights[:, None]
    counts, d = shares.sum(axis=0), X.shape[1]
    new_means, new_matrices = [], []
    for own, mean, matrix in zip(shares.T, means, matrices, strict=True):
        if shape in ("diag", "spherical"):  # the columns are independent, so gaps drop out
            seen = own[:, None] * ~np.isnan(X)
            mean = np.nansum(seen * X, axis=0) / seen.sum(axis=0)
            squares = np.nansum(seen * (X - mean) ** 2, axis=0)
            each = squares / seen.sum(axis=0) if shape == "diag" else squares.sum() / seen.sum()
            matrix = np.eye(d) * each
        else:
            wholes, doubts = zip(*(expected(x, mean, matrix) for x in X), strict=True)
            mean = np.average(wholes, axis=0, weights=own)
            scatters = [np.outer(x - mean, x - mean) for x in wholes]
            matrix = np.average(np.add(scatters, doubts), axis=0, weights=own)
        new_means.append(mean)
        new_matrices.append(matrix)
    if shape == "tied":
        new_matrices = [np.average(new_matrices, axis=0, weights=counts)] * len(counts)
    parameters = counts / counts.sum(), np.array(new_means), new_matrices + floor * np.eye(d)
    return np.average(densities, weights=row_weights), parameters


def log_categories(codes, probabilities):
    """`probabilities[j]` is (categories, components). An unknown code has no say."""
    joint = np.zeros((len(codes), probabilities[0].shape[1]))
    for i, row in enumerate(codes):
        for code, own in zip(row, probabilities, strict=True):
            if code in range(len(own)):
                joint[i] += np.log(own[int(code)])
    return joint


def category_counts(codes, shares, sizes):
    return np.array(
        [shares[codes[:, j] == v].sum(axis=0) for j, n in enumerate(sizes) for v in range(n)]
    )


def binomial_tails(k, n, p):
    """P(at most k), and P(at least k)."""
    each = [math.comb(n, i) * p**i * (1 - p) ** (n - i) for i in range(n + 1)]
    return sum(each[: k + 1]), sum(each[k:])
