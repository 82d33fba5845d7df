"""The smallest ball that encloses a set of points."""
