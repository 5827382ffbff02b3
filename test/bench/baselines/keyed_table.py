"""Write a copy-on-write table of upserts whose files have the shape of Hudi's.

Arguments: a new folder, a codec, the number of files, the rows of each, and "wide" or "keys".
"""

import base64
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

INSTANT = "20260101000000000"
GROUP_ROWS = 1_000_000  # about Hudi's 120 MiB
BLOOM_FILTER = base64.b64encode(bytes(323_500))

random = np.random.default_rng(1)


def uuids(count: int) -> pa.Array:
    """Return random keys of 36 characters."""
    text = np.frombuffer(b"0123456789abcdef", np.uint8)[random.integers(0, 16, (count, 36), np.uint8)]
    text[:, [8, 13, 18, 23]] = ord("-")
    offsets = np.arange(0, 36 * count + 1, 36, np.int32)
    return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))


def labels(prefix: str, numbers: object) -> pa.Array:
    """Put a prefix before each number."""
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def rows(name: str, count: int, wide: bool) -> pa.Table:
    """Return Hudi's meta columns and, if wide, those of a table of trips."""
    keys = uuids(count)
    columns = {"_hoodie_commit_time": pa.repeat(INSTANT, count), "_hoodie_record_key": keys}
    if wide:
        columns |= {
            "_hoodie_commit_seqno": labels(f"{INSTANT}_0_", np.arange(count)),
            "_hoodie_partition_path": pa.repeat("", count),
            "_hoodie_file_name": pa.repeat(name, count),
            "id": keys,
            "started": np.sort(random.integers(1_700_000_000_000, 1_800_000_000_000, count)),
            "rider": labels("rider-", random.integers(0, 5_000_000, count)),
            "city": labels("city-", random.zipf(1.5, count) % 500),
            "status": labels("status-", random.integers(0, 4, count)),
            "latitude": random.uniform(-90, 90, count),
            "longitude": random.uniform(-180, 180, count),
            "fare": np.round(random.gamma(2, 10, count), 2),
            "tip": pa.array(random.integers(0, 20, count), mask=random.random(count) < 0.6),
            "shared": random.random(count) < 0.1,
        }
    return pa.table(columns).replace_schema_metadata({"org.apache.hudi.bloomfilter": BLOOM_FILTER})


def write_file(path: Path, codec: str, count: int, wide: bool) -> None:
    """Write pages as parquet-mr does: version 1, with checksums, of 20,000 rows at most."""
    schema = rows(path.name, 1, wide).schema
    options = {"compression_level": {"gzip": 6, "zstd": 3}[codec], "max_rows_per_page": 20_000}
    with pq.ParquetWriter(path, schema, compression=codec, write_page_checksum=True, **options) as writer:
        for start in range(0, count, GROUP_ROWS):
            writer.write_table(rows(path.name, min(GROUP_ROWS, count - start), wide))


def main(folder: Path, codec: str, files: int, count: int, shape: str) -> None:
    """Write the files, and last the commit that names them."""
    (folder / ".hoodie").mkdir(parents=True, exist_ok=True)
    (folder / ".hoodie_partition_metadata").write_text(f"commitTime={INSTANT}\npartitionDepth=0\n")
    properties = "hoodie.table.name=trips\nhoodie.table.version=6\nhoodie.table.recordkey.fields=id\n"
    (folder / ".hoodie/hoodie.properties").write_text(properties)
    stats = []
    for n in range(files):
        path = folder / f"group{n}-0_0-1-1_{INSTANT}.parquet"
        write_file(path, codec, count, shape == "wide")
        sizes = {"numWrites": count, "numInserts": count, "fileSizeInBytes": path.stat().st_size}
        stats.append({"fileId": f"group{n}-0", "path": path.name, "prevCommit": "null", **sizes})
    commit = {"partitionToWriteStats": {"": stats}, "operationType": "UPSERT"}
    (folder / f".hoodie/{INSTANT}.commit").write_text(json.dumps(commit))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
