"""Whole jobs: prepare columns, fit, validate, save and load."""
