"""The recipes of the tables in internal/fixture/tables."""

import sys
from collections.abc import Callable

from hudilab import archive, bucket, toolchain
from hudilab.hudi import (
    CLUSTER_OSLO,
    COMPLETING_METADATA,
    ENTERING_METADATA,
    FILES_INDEX_ONLY,
    HEARTBEATS,
    MERGE_ON_READ,
    NO_CLEAN,
    Hudi,
    completing,
)
from hudilab.table import Options, Table

TARGET = toolchain.REPOSITORY / "internal" / "fixture" / "tables"


def _start(hudi: Hudi, name: str, options: Options) -> Table:
    table = Table.new(name, options)
    hudi.write(table, range(8))
    return table


def _upsert(hudi: Hudi, table: Table, times: int) -> None:
    for _ in range(times):
        hudi.write(table, range(4))


def sound(hudi: Hudi, name: str) -> None:
    """Three commits with Hudi's default indexes."""
    _upsert(hudi, _start(hudi, name, {"hoodie.table.timeline.timezone": "UTC"}), 2)


def crashed_writer(hudi: Hudi, name: str) -> None:
    """Five commits, and a sixth whose writer dies after its markers and data files."""
    table = _start(hudi, name, {"hoodie.table.timeline.timezone": "UTC", **HEARTBEATS})
    _upsert(hudi, table, 4)
    hudi.hold(table, lambda: _upsert(hudi, table, 1), COMPLETING_METADATA)


def cleaner_behind(hudi: Hudi, name: str) -> None:
    """One clean that retains two commits, then 16 commits with cleaning off."""
    table = _start(hudi, name, {"hoodie.cleaner.commits.retained": "2", **FILES_INDEX_ONLY})
    _upsert(hudi, table, 3)
    _upsert(hudi, table.using(NO_CLEAN), 16)


def long_cow(hudi: Hudi, name: str) -> None:
    """Default retention over 36 writes, past cleans, archival and a cleaned overwrite."""
    table = _start(hudi, name, FILES_INDEX_ONLY)
    _upsert(hudi, table, 3)
    hudi.write(table, range(1, 8, 2), "insert_overwrite")
    _upsert(hudi, table, 31)


def long_mor(hudi: Hudi, name: str) -> None:
    """Default retention over 33 writes with inline compaction and one early rollback."""
    table = _start(hudi, name, {**MERGE_ON_READ, **FILES_INDEX_ONLY, "hoodie.compact.inline": "true"})
    _abandon(hudi, table, ENTERING_METADATA)
    _upsert(hudi, table, 32)


def restored(hudi: Hudi, name: str) -> None:
    """A savepoint, a restore that undoes writes and an overwrite, then cleans around the savepoint."""
    table = _start(hudi, name, FILES_INDEX_ONLY)
    _upsert(hudi, table, 1)
    savepoint = hudi.commits(table)[-1]
    hudi.call(table, "savepoint", savepoint, "lab", "before the restore")
    _upsert(hudi, table, 1)
    hudi.write(table, range(1, 8, 2), "insert_overwrite")
    _upsert(hudi, table, 1)
    hudi.call(table, "restoreToSavepoint", savepoint)
    _upsert(hudi, table.using({"hoodie.cleaner.commits.retained": "2"}), 5)


def pending_plans(hudi: Hudi, name: str) -> None:
    """A compaction that waits with newer logs, and a clustering of the other partition."""
    table = _start(hudi, name, {**MERGE_ON_READ, **FILES_INDEX_ONLY})
    hudi.write(table, [0, 2])
    hudi.schedule(table, "Compaction")
    hudi.write(table, [0, 2])
    hudi.schedule(table.using(CLUSTER_OSLO), "Clustering")
    hudi.write(table, [0, 2])


def rolled_back(hudi: Hudi, name: str) -> None:
    """Two failed writes, one of which reached the metadata table, undone by the next writer."""
    table = _start(hudi, name, {**MERGE_ON_READ, **FILES_INDEX_ONLY})
    _upsert(hudi, table, 1)
    for point in (ENTERING_METADATA, completing("deltacommit")):
        _abandon(hudi, table, point)
        _upsert(hudi, table, 1)


def bucketed(hudi: Hudi, name: str) -> None:
    """A merge-on-read table with two buckets in each partition."""
    index = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"}
    table = _start(hudi, name, {**MERGE_ON_READ, **FILES_INDEX_ONLY, **index})
    hudi.write(table, range(24))
    _upsert(hudi, table, 1)


def _abandon(hudi: Hudi, table: Table, point: str) -> None:
    hudi.abandon(table, lambda aside: _upsert(hudi, aside, 1), point)


RECIPES: dict[str, tuple[str, Callable[[Hudi, str], None]]] = {
    "sound": ("1.1.1", sound),
    "crashed-writer": ("1.1.1", crashed_writer),
    "cleaner-behind": ("1.1.1", cleaner_behind),
    "long-cow-v6": ("0.15.0", long_cow),
    "long-mor-v6": ("0.15.0", long_mor),
    "restored-v6": ("0.15.0", restored),
    "pending-plans-v6": ("0.15.0", pending_plans),
    "rolled-back-v6": ("0.15.0", rolled_back),
    "bucketed-v6": ("0.15.0", bucketed),
    "long-mor-v8": ("1.0.2", long_mor),
    "long-cow-v9": ("1.2.0", long_cow),
    "restored-v9": ("1.2.0", restored),
    "pending-plans-v9": ("1.2.0", pending_plans),
    "rolled-back-v9": ("1.2.0", rolled_back),
    "bucketed-v9": ("1.2.0", bucketed),
}


def main(names: list[str]) -> None:
    """Build the named tables, or those that have no archive yet."""
    names = names or [name for name in RECIPES if not (TARGET / f"{name}.tar.gz").exists()]
    toolchain.prepare()
    bucket.start()
    for release in toolchain.RELEASES:
        batch = [name for name in names if RECIPES[name][0] == release]
        if not batch:
            continue
        with Hudi(release) as hudi:
            for name in batch:
                print(f"building {name} with Hudi {release}", flush=True)
                RECIPES[name][1](hudi, name)
        for name in batch:
            archive.pack(Table(name).contents(), TARGET / f"{name}.tar.gz")


if __name__ == "__main__":
    main(sys.argv[1:])
