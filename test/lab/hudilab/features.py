"""Write sound tables with Hudi's other features: none may raise an alarm or offer a file to sweep."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from hudilab import sentinel, toolchain
from hudilab.hudi import HEARTBEATS, MERGE_ON_READ, NO_METADATA, UNPARTITIONED, VERSION_6, Hudi
from hudilab.live import BUSY, COMPACTING
from hudilab.session import Session, expect
from hudilab.table import Options, Table

# Enough writes, after the event, for archival to pass it.
WRITES_BEFORE, WRITES_AFTER = 2, 6

MOR = {**MERGE_ON_READ, **COMPACTING}
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"}
CHANGES = {"hoodie.table.cdc.enabled": "true"}
CLUSTERING = {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "2"}
# Hudi cannot restore to before a compaction of the metadata table.
RESTORABLE = {"hoodie.metadata.compact.max.delta.commits": "20"}
IN_PROCESS_LOCK = {
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.InProcessLockProvider",
    **HEARTBEATS,
}


@dataclass(frozen=True)
class Feature:
    """A writer's settings, something that happens once, and the settings that change after it."""

    options: Options
    event: Callable[[Hudi, Table], object] = lambda _hudi, _table: None
    afterwards: Options = field(default_factory=dict)
    since: str = "0"


def _restore(hudi: Hudi, table: Table) -> None:
    savepoint = hudi.commits(table)[-1]
    hudi.call(table, "savepoint", savepoint, "lab", "")
    for _ in range(2):
        hudi.write(table, range(12))
    hudi.call(table, "restoreToSavepoint", savepoint)
    hudi.call(table, "deleteSavepoint", savepoint)


def _drop_oslo(hudi: Hudi, table: Table) -> None:
    hudi.write(table.using({"hoodie.datasource.write.partitions.to.delete": "oslo"}), [1], "delete_partition")


def _write_without_metadata(hudi: Hudi, table: Table) -> None:
    hudi.write(table.using(NO_METADATA), range(8))


FEATURES = {
    "unpartitioned": Feature({**MOR, **UNPARTITIONED}),
    "nested-partitions": Feature(
        {
            "hoodie.datasource.write.partitionpath.field": "city,id",
            "hoodie.datasource.write.hive_style_partitioning": "true",
            "hoodie.partition.metafile.use.base.format": "true",
        }
    ),
    "changes-cow": Feature(CHANGES),
    "changes-mor": Feature({**MOR, **CHANGES}),
    "buckets": Feature({**MOR, **BUCKETS}, lambda hudi, table: hudi.write(table, [1, 3], "insert_overwrite")),
    "consistent-buckets": Feature({**MOR, **BUCKETS, "hoodie.index.bucket.engine": "CONSISTENT_HASHING"}),
    "non-blocking": Feature(
        {
            **MOR,
            **BUCKETS,
            "hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL",
            "hoodie.table.type": "MERGE_ON_READ",
            **IN_PROCESS_LOCK,
        },
        since="1",
    ),
    "logs-only": Feature(
        {**MERGE_ON_READ, "hoodie.index.type": "INMEMORY", "hoodie.logfile.data.block.format": "parquet"}
    ),
    "log-compaction": Feature(
        {
            **MERGE_ON_READ,
            "hoodie.log.compaction.enable": "true",
            "hoodie.log.compaction.inline": "true",
            "hoodie.log.compaction.blocks.threshold": "2",
            "hoodie.metadata.log.compaction.enable": "true",
            "hoodie.metadata.log.compaction.blocks.threshold": "2",
        }
    ),
    "clustering-cow": Feature(CLUSTERING),
    "clustering-mor": Feature({**MOR, **CLUSTERING}),
    "latest-versions": Feature(
        {
            **MOR,
            "hoodie.cleaner.policy": "KEEP_LATEST_FILE_VERSIONS",
            "hoodie.cleaner.fileversions.retained": "1",
        }
    ),
    # Without a lock, Hudi 1.0.2's writer can undo the clean's entry in the metadata table.
    "asynchronous-clean": Feature(
        {
            "hoodie.clean.async": "true",
            "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
            **IN_PROCESS_LOCK,
        }
    ),
    "rows-deleted": Feature(MOR, lambda hudi, table: hudi.write(table, range(8), "delete")),
    "partition-dropped": Feature({}, _drop_oslo),
    "table-overwritten": Feature(MOR, lambda hudi, table: hudi.write(table, [0], "insert_overwrite_table")),
    "restored-cow": Feature(RESTORABLE, _restore, BUSY),
    "restored-mor": Feature({**MOR, **RESTORABLE}, _restore, BUSY),
    "metadata-off-and-on": Feature(MOR, _write_without_metadata),
    "upgraded": Feature(
        {**MOR, **VERSION_6},
        afterwards={"hoodie.write.table.version": "8", "hoodie.write.auto.upgrade": "true"},
        since="1",
    ),
}


def _expect_sound(table: Table, when: str) -> None:
    """Audit the table as it is, and as it would be after five idle days."""
    aged = table.copy(f"{table.name}-aged")
    aged.age(hours=5 * 24)
    verified = sentinel.verify(table, "--unique-keys", "partition")
    expect(f"alarms {when}", sentinel.alarms(verified), {})
    expect(f"files left unread {when}", verified["verified"]["unread_files"], 0)
    expect(f"alarms five days {when}", sentinel.alarms(sentinel.audit(aged)), {})
    plan = json.loads(sentinel.run("sweep", aged))
    expect(f"files to sweep {when}", [file for file in plan["files"] if file["decision"] == "delete"], [])


def _write_and_audit(lab: Session, name: str) -> dict[str, int]:
    hudi, feature = lab.hudi, FEATURES[name]
    table = Table.new(lab.name(name), {**BUSY, **feature.options})
    for n in range(WRITES_BEFORE + WRITES_AFTER):
        if n == WRITES_BEFORE:
            feature.event(hudi, table)
            _expect_sound(table, "after the event")
            table = table.using(feature.afterwards)
        # The later writes leave one partition cold.
        hudi.write(table, range(4) if n < WRITES_BEFORE else [0, 2])
        _expect_sound(table, f"after write {n + 1}")
    return {"states audited": WRITES_BEFORE + WRITES_AFTER + 1}


def run(lab: Session) -> None:
    """Try each feature on Hudi 0.15, and on one of the later releases."""
    later = toolchain.RELEASES[1:]
    for n, (name, feature) in enumerate(FEATURES.items()):
        if lab.release in (toolchain.RELEASES[0], later[n % len(later)]) and lab.release >= feature.since:
            lab.case("features", name, partial(_write_and_audit, lab, name))
