"""Comparing anything by compression: distances, trees and a classifier."""
