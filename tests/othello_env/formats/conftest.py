import pytest

from tests.othello_env.formats.examples import reader_of


@pytest.fixture
def read(tmp_path):
    """The records of a file with this text or these bytes."""
    return lambda content: list(reader_of(tmp_path, content))


@pytest.fixture
def games(read):
    return lambda content: [record.game for record in read(content)]
