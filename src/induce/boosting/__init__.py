"""Boosting: AdaBoost, MadaBoost and LogitBoost, over stumps, trees or any estimator."""
