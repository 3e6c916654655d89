import datetime

import matplotlib
import numpy as np
import polars as pl
import pytest

matplotlib.use("agg")


@pytest.fixture(scope="session")
def customers():
    """A table with a column of every kind, a class and a quantity that depend on them."""
    rng, n = np.random.default_rng(0), 600
    days = rng.integers(0, 700, n)
    table = pl.DataFrame(
        {
            "zip": rng.choice(["01234", "90210", "00501"], n),
            "joined": [datetime.date(2023, 1, 1) + datetime.timedelta(int(d)) for d in days],
            "income": rng.uniform(500, 9000, n).round(2),
            "age": [None if i % 9 == 0 else int(a) for i, a in enumerate(rng.integers(18, 80, n))],
            "city": rng.choice(["Zürich", "New York", "St. John's"], n),
            "member": rng.random(n) < 0.5,
        }
    )
    signal = (table["income"] > 4000) * 2.0 + (days > 365) + (table["zip"] == "01234") * 1.5
    signal = signal.to_numpy() + rng.normal(0, 0.4, n)
    return table.with_columns(
        churn=pl.Series(np.where(signal > 2.2, "yes", "no")), spend=pl.Series(signal * 100).round(1)
    )


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
