"""Decode every value of a folder's Parquet files on all cores, and print the rows and the seconds taken."""

import sys
import time
from pathlib import Path

import duckdb
import pyarrow.dataset


def with_pyarrow(files: list[str]) -> int:
    """Stream the batches, which is faster than building one table."""
    return sum(batch.num_rows for batch in pyarrow.dataset.dataset(files).to_batches())


def with_duckdb(files: list[str]) -> int:
    """Hash every column, since DuckDB reads none that a query does not need."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    query = "select count(*), bit_xor(hash(columns(*))) from read_parquet(?)"
    return int(duckdb.connect(config=settings).execute(query, [files]).fetchone()[0])


if __name__ == "__main__":
    started = time.perf_counter()
    read = {"pyarrow": with_pyarrow, "duckdb": with_duckdb}[sys.argv[1]]
    print(read(sorted(map(str, Path(sys.argv[2]).glob("*.parquet")))), time.perf_counter() - started)
