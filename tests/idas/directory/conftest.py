import pytest

from idas import Directory


@pytest.fixture
def find(db):
    def find(column="phone", **query):
        with Directory(db) as directory:
            return [getattr(listing, column) for listing in directory.lookup(**query)]

    return find
