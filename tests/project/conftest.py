import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_folder(folder):
    return folder
