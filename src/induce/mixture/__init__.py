"""Mixtures fitted by EM, the clusters that they show, and maximum-likelihood estimates."""
