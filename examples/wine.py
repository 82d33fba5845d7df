"""Write the wine data that scikit-learn ships (Forina et al., UCI) as a CSV file."""

import sys
from pathlib import Path

import polars as pl
from sklearn.datasets import load_wine

wine = load_wine()
path = Path(sys.argv[1] if len(sys.argv) > 1 else "wine.csv")
path.parent.mkdir(parents=True, exist_ok=True)
table = pl.DataFrame(wine.data, schema=wine.feature_names)
table.with_columns(cultivar=wine.target_names[wine.target]).write_csv(path)
