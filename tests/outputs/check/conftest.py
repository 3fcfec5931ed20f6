import pytest


@pytest.fixture
def check(sitecomb):
    """Run `check`, see that it exits so, and return the run with a row for each finding."""

    def run(*arguments, code, format="jsonl", **details):
        options = "--rate", 0, "--retries", 1, "--format", format
        done = sitecomb("check", *options, *arguments, **details)
        assert done.code == code, done.out + done.err
        return done

    return run


@pytest.fixture
def build(sitecomb):
    """Write these files into the folder `public`."""

    def write(files):
        for name, content in files.items():
            path = sitecomb.folder / "public" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sitecomb.folder / "public"

    return write
