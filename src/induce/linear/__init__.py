"""Classifiers that are hyperplanes: the linear support vector machine, and the perceptron."""
