import matplotlib
import pytest
from hypothesis import Phase, settings

from recipes_py import load_dataset

matplotlib.use("Agg")
# Shrinking a failure would take minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def hitters():
    return load_dataset("hitters").dropna()


@pytest.fixture
def penguins():
    return load_dataset("penguins").dropna()
