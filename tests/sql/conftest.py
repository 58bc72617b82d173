import pytest
from databases import opened


@pytest.fixture(scope="session", params=["duckdb", "sqlite", "postgres"])
def database(request):
    with opened(request.param) as each:
        yield each
