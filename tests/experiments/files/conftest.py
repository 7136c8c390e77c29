import pytest

from experiments.files import ReadOptions, read_samples


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file and reads it."""

    def save_and_read(content, name="motion.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_samples(path, ReadOptions(**options))

    return save_and_read
