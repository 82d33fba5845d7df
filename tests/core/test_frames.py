from datetime import date

import pandas as pd
import polars as pl
import pytest

from induce import C45Classifier, InputError

DAYS = [date(2024, 1, day) for day in range(1, 21)] + [None]
LATE = [False] * 10 + [True] * 11


def test_pythons_own_dates_are_dates():
    model = C45Classifier().fit(pd.DataFrame({"day": DAYS}), LATE)
    assert model.explain() == C45Classifier().fit(pl.DataFrame({"day": DAYS}), LATE).explain()
    assert model.predict(pd.DataFrame({"day": DAYS[:20]})).tolist() == LATE[:20]


def test_numbers_do_not_pass_for_dates():
    model = C45Classifier().fit(pl.DataFrame({"day": DAYS, "town": "a"}), LATE)
    with pytest.raises(InputError, match="held dates in training, but now holds numbers"):
        model.predict(pl.DataFrame({"day": [20240131], "town": "a"}))
