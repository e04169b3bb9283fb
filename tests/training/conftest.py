import pytest

from tests.training import tagger


@pytest.fixture(scope="session")
def program():
    return tagger.exported()
