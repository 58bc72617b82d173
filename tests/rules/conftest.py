import pytest
from support import quiet


@pytest.fixture(autouse=True)
def _without_our_warnings():
    with quiet():
        yield
