"""Tables as archives that keep their modification times."""

import gzip
import io
import posixpath
import tarfile
from collections.abc import Mapping
from pathlib import Path

from hudilab.bucket import Object


def pack(contents: Mapping[str, Object], target: Path) -> None:
    """Write a table's files to a .tar.gz."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # Files of one kind share their schemas, and gzip finds only nearby repeats.
    names = sorted(filter(posixpath.basename, contents), key=lambda n: (_kind(n), n))
    with gzip.GzipFile(target, "wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        for name in names:
            content, modified = contents[name]
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), round(modified, 3)
            tar.addfile(entry, io.BytesIO(content))


def unpack(source: Path) -> dict[str, Object]:
    """Read an archived table's files."""
    with tarfile.open(source) as tar:
        files = ((entry, tar.extractfile(entry)) for entry in tar)
        return {entry.name: Object(file.read(), entry.mtime) for entry, file in files if file}


def _kind(name: str) -> str:
    return "log" if ".log." in name else posixpath.basename(name).partition(".")[2]
