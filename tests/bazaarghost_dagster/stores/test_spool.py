import os
from pathlib import Path

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.stores.spool import text_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_the_encoding_is_told_from_the_whole_file(tmp_path, encoding):
    lines = ["x" * 1_100_000 + "\r\n", "é€"]
    (tmp_path / "text").write_bytes("".join(lines).encode(encoding))
    assert list(text_lines(tmp_path / "text", 10_000_000)) == lines


def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, "é\n".encode("cp1252"))
    os.close(writer)
    with os.fdopen(reader):
        assert list(text_lines(Path(f"/dev/fd/{reader}"), 100)) == ["é\n"]


@pytest.mark.parametrize(("content", "cause"), [(b"x" * 101, "limit of 100 bytes"), (b"a\0b", "not plain text")])
def test_what_cannot_be_read_is_refused(tmp_path, content, cause):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        list(text_lines(tmp_path / "text", 100))
