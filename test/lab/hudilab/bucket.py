"""The versioned MinIO bucket that holds every table of a run."""

import os
import subprocess
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.request import urlopen

import boto3

from hudilab import toolchain

NAME = "lake"


class Object(NamedTuple):
    """An object's bytes, and when it was stored, in epoch seconds."""

    content: bytes
    modified: float


def start() -> None:
    """Start MinIO with an empty bucket, in memory. Both end with the lab."""
    data = toolchain.WORK / "minio"
    data.mkdir(exist_ok=True)
    subprocess.run(["mount", "--types", "tmpfs", "lake", data], check=True)  # Only the lab sees this mount.
    settings = {
        "MINIO_ROOT_USER": toolchain.S3_KEY,
        "MINIO_ROOT_PASSWORD": toolchain.S3_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_SCANNER_SPEED": "slowest",
    }
    places = ("--address", toolchain.S3_ADDRESS, "--certs-dir", toolchain.WORK / "certs", data)
    server = subprocess.Popen(["minio", "server", "--quiet", *places], env=os.environ | settings)
    while not _ready():
        if server.poll() is not None:
            raise RuntimeError(f"MinIO exited with {server.returncode}")
        time.sleep(0.2)
    client().create_bucket(Bucket=NAME)
    client().put_bucket_versioning(Bucket=NAME, VersioningConfiguration={"Status": "Enabled"})


def _ready() -> bool:
    try:
        with urlopen(f"http://{toolchain.S3_ADDRESS}/minio/health/cluster"):
            return True
    except OSError:
        return False


@cache
def client() -> Any:
    """Return boto3's client for MinIO."""
    s3 = boto3.client("s3", endpoint_url=f"http://{toolchain.S3_ADDRESS}", region_name="us-east-1")
    s3.meta.events.register("before-sign.s3.PutObject", _backdate)
    return s3


def _backdate(request: Any, **_: object) -> None:
    # MinIO lets an upload say when it was made, for the sake of replication. boto3 has no such argument.
    if modified := request.headers.get("x-amz-meta-modified"):
        request.headers["X-Minio-Source-Mtime"] = modified


def times(prefix: str) -> dict[str, float]:
    """Return when each object below a prefix was stored, by the rest of its key."""
    pages = client().get_paginator("list_objects_v2").paginate(Bucket=NAME, Prefix=prefix)
    entries = (entry for page in pages for entry in page.get("Contents", ()))
    return {entry["Key"].removeprefix(prefix): entry["LastModified"].timestamp() for entry in entries}


def read(key: str) -> bytes:
    """Read one object."""
    return bytes(client().get_object(Bucket=NAME, Key=key)["Body"].read())


def download(prefix: str) -> dict[str, Object]:
    """Read every object below a prefix, the connector's folder markers among them."""
    return {name: Object(read(prefix + name), at) for name, at in times(prefix).items()}


def replace(prefix: str, objects: Mapping[str, Object]) -> None:
    """Make these the only objects below a prefix, with their times and with no older versions."""
    pages = client().get_paginator("list_object_versions").paginate(Bucket=NAME, Prefix=prefix)
    versions = [v for page in pages for kind in ("Versions", "DeleteMarkers") for v in page.get(kind, ())]
    delete({"Key": version["Key"], "VersionId": version["VersionId"]} for version in versions)

    def upload(name: str) -> None:
        content, modified = objects[name]
        when = {"modified": datetime.fromtimestamp(modified, UTC).isoformat()}
        client().put_object(Bucket=NAME, Key=prefix + name, Body=content, Metadata=when)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(upload, objects))


def delete(targets: Iterable[dict[str, str]]) -> None:
    """Delete each version that is named, and put a delete marker on each bare key."""
    objects = list(targets)
    for first in range(0, len(objects), 1000):
        answer = client().delete_objects(Bucket=NAME, Delete={"Objects": objects[first : first + 1000]})
        if answer.get("Errors"):
            raise RuntimeError(f"MinIO did not delete {answer['Errors']}")
