import pytest

import sitecomb as library


@pytest.fixture
def found():
    """Searches in this process, and gives the last part of each result's URL."""

    def search(query, source, **options):
        results = library.search(query, source, **options)
        return [each.url.replace("\\", "/").rpartition("/")[2] for each in results]

    return search
