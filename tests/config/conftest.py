import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the current folder, which is empty."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file
