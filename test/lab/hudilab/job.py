"""Put the Spark job's own checks to the test, with no guard before it."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterable

import hudi_repair
from hudilab import sentinel, toolchain
from hudilab.hudi import (
    COMPLETING,
    COMPLETING_METADATA,
    HEARTBEATS,
    MERGE_ON_READ,
    NO_CLEAN,
    NO_METADATA,
    VERSION_6,
)
from hudilab.session import Session, expect, expect_match
from hudilab.table import Options, Table

SHARED_LOCK = {
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
    "hoodie.fs.atomic_creation.support": "s3a",
    **HEARTBEATS,
}
HASTY_LOCK = {
    **SHARED_LOCK,
    "hoodie.write.lock.client.wait_time_ms_between_retry": "100",
    "hoodie.write.lock.client.num_retries": "2",
}


def fail_a_write(
    lab: Session,
    table: Table,
    point: str = COMPLETING,
    operation: str = "upsert",
    count: int = 1,
    ids: Iterable[int] = range(4, 12),
) -> str:
    """Leave a failed write, by default one that has all its data files, and return its instant."""
    lab.hudi.abandon(table, lambda aside: lab.hudi.write(aside, ids, operation), point, count)
    return lab.hudi.pending(table)[-1][0]


def refuses(lab: Session, table: Table, why: str, operation: str, *flags: str) -> None:
    """Expect the job to say no for that reason, and to change no byte."""
    before = table.contents()
    expect_match("outcome", lab.job(table, operation, *flags), f"^refused: .*{why}")
    expect("table untouched", table.contents() == before, True)


def rolls_back(lab: Session, table: Table, instant: str, *flags: str) -> None:
    """Have the job undo a write, and Hudi carry on unless something else is pending."""
    # A stopped rollback may have left the metadata table wrong.
    rows, indexes = lab.hudi.rows(table.using(NO_METADATA)), table.indexes()
    expect_match("outcome", lab.job(table, "rollback", "--instants", instant, *flags), "^done: rolled back")
    expect("files left", [name for name in table.data_files() if instant in name], [])
    expect("still pending", instant in [pending[0] for pending in lab.hudi.pending(table)], False)
    expect("rows", lab.hudi.rows(table), rows)
    expect("indexes", table.indexes(), indexes)
    if not lab.hudi.pending(table):
        lab.carry_on(table, rows)


def not_a_failed_write(lab: Session, name: str) -> None:
    """Refuse commits, plans and unknown instants, even beside a write that did fail."""
    hudi, table = lab.hudi, lab.table(name, "mor")
    clustered = table.copy(lab.name(f"{name}-clustered"))
    refuses(lab, clustered, "is a plan", "rollback", "--instants", hudi.schedule(clustered, "Clustering"))
    refuses(lab, table, "is a plan", "rollback", "--instants", hudi.schedule(table, "Compaction"))
    refuses(lab, table, "not on the active timeline", "rollback", "--instants", "20200101000000000")
    failed = fail_a_write(lab, table)
    refuses(lab, table, "has completed", "rollback", "--instants", f"{hudi.commits(table)[-1]},{failed}")
    refuses(lab, table, "deadline", "rollback", "--instants", failed, "--deadline", str(time.time() - 1))
    rolls_back(lab, table, failed, "--JOB_ID", "j", "--job-bookmark-option", "job-bookmark-disable")
    expect("again", lab.job(table, "rollback", "--instants", failed), "done: already rolled back")


def signs_of_life(lab: Session, name: str) -> None:
    """Refuse on any one fresh file: heartbeat, instant, marker or data."""
    table = lab.table(name, "mor").using(HEARTBEATS)
    committed = table.data_files()
    failed = fail_a_write(lab, table)
    flags = ("--instants", failed, "--min-idle-seconds", "600")
    heartbeat = f".hoodie/.heartbeat/{failed}"
    signs = (
        heartbeat,
        *(file for file in table.files() if file.endswith(f"{failed}.deltacommit.inflight")),
        min(table.files(f".hoodie/.temp/{failed}/")),
        *(table.data_files() - committed),
    )
    table.age(0.27)
    idle = table.contents()
    for sign in signs:
        table.put(sign, table.read(sign))
        refuses(lab, table, f"{re.escape(sign)}.* may still be running", "rollback", *flags)
        table.load(idle)
    rolls_back(lab, table, failed, *flags)
    expect("heartbeat left", table.files(heartbeat), {})


def time_zones(lab: Session, name: str) -> None:
    """Refuse a missing zone, an unknown one, and one east or west of the writer's."""
    table = lab.table(name, "cow")
    failed = fail_a_write(lab, table)
    for zone, why in {
        "": "set writer_timezone",
        "Oslo": "not a time zone",
        "Pacific/Honolulu": "in the future",
        "Asia/Tokyo": "hours off",
    }.items():
        refuses(lab, table, why, "rollback", "--instants", failed, "--writer-timezone", zone)


def other_versions(lab: Session, name: str) -> None:
    """Refuse a table that this release would upgrade, or does not know."""
    table = lab.table(name, "cow")
    failed = fail_a_write(lab, table)
    properties = ".hoodie/hoodie.properties"
    for version, why in ((5, "would upgrade"), (11, "cannot write")):
        table.put(properties, re.sub(rb"(?<=table\.version=)\d+", b"%d" % version, table.read(properties)))
        refuses(lab, table, why, "rollback", "--instants", failed)


def lost_markers(lab: Session, name: str) -> None:
    """Remove the files of a write that kept a file for each marker, and lost some or all of them."""
    for shape, lost in (("cow-metadata", "lima/"), ("cow", ""), ("mor", "")):
        table = lab.table(f"{name}-{shape}", shape).using({"hoodie.write.markers.type": "DIRECT"})
        failed = fail_a_write(lab, table)
        table.delete(*table.files(f".hoodie/.temp/{failed}/{lost}"))
        rolls_back(lab, table, failed)


def other_writes(lab: Session, name: str) -> None:
    """Roll back a bulk insert, whose inflight file is empty, also in a table of version 6."""
    for shape in ("cow-metadata", "mor", "mor-metadata-v6"):
        table = lab.table(f"{name}-{shape}", shape)
        rolls_back(lab, table, fail_a_write(lab, table, operation="bulk_insert"))


def one_of_several(lab: Session, name: str) -> None:
    """Undo one write that a commit and another pending write follow, under a shared lock."""
    table = lab.table(name, "cow-metadata").using({"hoodie.cleaner.policy.failed.writes": "NEVER"})
    first = fail_a_write(lab, table, COMPLETING_METADATA)
    lab.hudi.write(table, [0])
    table.age(0.27)
    second = fail_a_write(lab, table, COMPLETING_METADATA)
    flags = ("--instants", first, "--min-idle-seconds", "600")
    refuses(lab, table, "without the writer's lock", "rollback", *flags)
    rolls_back(lab, table, first, *flags, "--hoodie-properties", json.dumps(SHARED_LOCK))
    expect("pending", [pending[0] for pending in lab.hudi.pending(table)], [second])


def copied_plans(lab: Session, name: str) -> None:
    """Refuse to resume, on a copy, plans that name the original's files."""
    hudi = lab.hudi
    table = lab.table(name, "cow")
    failed = fail_a_write(lab, table)
    hudi.abandon(table, lambda aside: hudi.call(aside, "rollback", failed), "^delete lima/")
    refuses(lab, table, "outside", "rollback", "--instants", failed)
    table = lab.table(name, "cow").using({"hoodie.cleaner.commits.retained": "1"})
    hudi.abandon(table, lambda aside: hudi.call(aside, "clean"), "^delete lima/")
    refuses(lab, table, "outside", "clean", "--retention", "commits=1")


def foreign_files(lab: Session, name: str) -> None:
    """Refuse a table whose commits name files as XTable does, but not every one without meta fields."""
    table = Table.new(lab.name(name), {**NO_METADATA, "hoodie.populate.meta.fields": "false"})
    lab.hudi.write(table, range(8), "bulk_insert")
    expect_match("outcome", lab.job(table, "clean", "--retention", "commits=1"), "^done")
    commit = next(file for file in table.files() if file.endswith(".commit"))
    table.put(commit, table.read(commit).replace(b".parquet", b"_hudiext"))
    refuses(lab, table, "another table format", "clean", "--retention", "commits=1")


def pending_restore(lab: Session, name: str) -> None:
    """Refuse everything while a restore is pending."""
    hudi, table = lab.hudi, lab.table(name, "cow")
    savepoint = hudi.commits(table)[0]
    hudi.call(table, "savepoint", savepoint, "lab", "")
    hudi.abandon(table, lambda aside: hudi.call(aside, "restoreToSavepoint", savepoint), "^delete lima/")
    refuses(lab, table, "restore", "clean", "--retention", "commits=1")


def clean_only_cleans(lab: Session, name: str) -> None:
    """Clean by the given retention alone, and spare a write that has no heartbeat."""
    table = lab.table(name, "cow-metadata")
    failed = fail_a_write(lab, table, COMPLETING_METADATA)
    refuses(lab, table, "retention", "clean")
    writer = json.dumps({**SHARED_LOCK, "hoodie.clean.commits.retained": 9, "hoodie.metadata.enable": False})
    outcome = lab.job(table, "clean", "--retention", "commits=1", "--hoodie-properties", writer)
    expect("outcome", outcome, "done: the cleaner deleted 2 files")
    expect("pending", [pending[0] for pending in lab.hudi.pending(table)], [failed])
    expect("indexes", table.indexes(), {"files"})


def every_index(lab: Session, name: str) -> None:
    """Keep every index through a rollback, a clean and a rebuild, without being told of them."""
    hudi = lab.hudi
    indexes = {
        "hoodie.metadata.index.column.stats.enable": "true",
        "hoodie.metadata.index.bloom.filter.enable": "true",
        "hoodie.metadata.record.index.enable": "true",
        "hoodie.metadata.record.index.min.filegroup.count": "1",
    }
    table = Table.new(lab.name(name), {**indexes, **NO_CLEAN, "hoodie.index.type": "RECORD_INDEX"})
    hudi.write(table, range(8))
    secondary = lab.release >= "1.1"
    if secondary:
        table = table.using({"hoodie.metadata.index.secondary.column": "version"})
    hudi.write(table, range(8))
    before = table.indexes()
    wanted = {"bloom_filters", "column_stats", "record_index"}
    wanted |= {"secondary_index_version"} if secondary else set()
    expect("missing at the start", wanted - before, set())
    failed = fail_a_write(lab, table)
    refuses(lab, table, "is pending", "rebuild-metadata")
    rolls_back(lab, table, failed)
    expect_match("clean", lab.job(table, "clean", "--retention", "versions=1"), "^done")
    expect_match("rebuild", lab.job(table, "rebuild-metadata"), "^done")
    expect("indexes", table.indexes(), before)
    hudi.write(table, range(10))
    expect("keys, found through the record index", [row[0] for row in hudi.rows(table)], list(range(10)))


def older_table(lab: Session, name: str) -> None:
    """Repair a version 6 table that has a one-field complex key, and leave it at version 6."""
    options: Options = {
        **MERGE_ON_READ,
        **VERSION_6,
        "hoodie.datasource.write.keygenerator.class": "org.apache.hudi.keygen.ComplexKeyGenerator",
        "hoodie.write.complex.keygen.validation.enable": "false",
    }
    table = Table.new(lab.name(name), options)
    for _ in range(2):
        lab.hudi.write(table, range(8))
    rolls_back(lab, table, fail_a_write(lab, table))
    expect_match("rebuild", lab.job(table, "rebuild-metadata"), "^done")
    expect("table version", table.properties()["hoodie.table.version"], "6")


def first_write(lab: Session, name: str) -> None:
    """Roll back the write that was to create the table."""
    table = Table.new(lab.name(name), {})
    failed = fail_a_write(lab, table)
    expect_match("outcome", lab.job(table, "rollback", "--instants", failed), "^done: rolled back")
    expect("files left", table.data_files(), set())
    lab.hudi.write(table, [1])
    expect("keys", [row[0] for row in lab.hudi.rows(table)], [1])


def no_table(lab: Session, name: str) -> None:
    """Refuse a place that holds no table."""
    refuses(lab, Table(lab.name(name)), "hoodie.properties", "clean")


def lock_held(lab: Session, name: str) -> None:
    """Fail on a file-system lock that another holds, and leave it there, in every operation."""
    table = lab.table(name, "cow-metadata")
    failed = fail_a_write(lab, table, COMPLETING_METADATA)
    table.put(".hoodie/lock", b"")
    before = table.contents()
    flags = ("--instants", failed, "--retention", "commits=1", "--hoodie-properties", json.dumps(HASTY_LOCK))
    for operation in ("rollback", "clean", "rebuild-metadata"):
        expect_match(operation, lab.job(table, operation, *flags), "^failed: .*Unable to acquire")
        expect(f"table untouched by {operation}", table.contents() == before, True)
    table.delete(".hoodie/lock")
    rolls_back(lab, table, failed, *flags)
    expect("lock left", table.files(".hoodie/lock"), {})


def spark_submit(lab: Session, name: str) -> dict[str, int]:
    """Repair through spark-submit with this release and each later one, then let this one carry on."""
    hudi, later = lab.hudi, [release for release in toolchain.RELEASES if release >= lab.release]
    for release in later:
        table = lab.table(f"{name}-{release}", "mor-metadata")
        rows, version = hudi.rows(table), table.properties()["hoodie.table.version"]
        fail_a_write(lab, table)
        table.age(0.27)
        outcome = sentinel.repair(table, release, ("--writer-timezone", lab.zone))
        expect(f"repair by {release} ({outcome['reason']})", outcome["outcome"], "repaired")
        expect("table version", table.properties()["hoodie.table.version"], version)
        expect("rows", hudi.rows(table), rows)
        lab.carry_on(table, rows)
    return {"repairs through spark-submit": len(later)}


def deadline(lab: Session, name: str) -> None:
    """Halt at the deadline, here while waiting for a lock that is never released."""
    table = lab.table(name, "cow")
    failed = fail_a_write(lab, table)
    table.put(".hoodie/lock", b"")
    before, end = table.contents(), time.time() + 60
    command = [
        *(sentinel.SPARK_SUBMIT, "--jars", toolchain.bundle(lab.release), hudi_repair.__file__),
        *("--operation", "rollback", "--table-path", table.uri, "--instants", failed),
        *("--writer-timezone", lab.zone, "--min-idle-seconds", 0, "--deadline", end),
        *("--hoodie-properties", json.dumps(SHARED_LOCK)),
    ]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    expect("exit code", done.returncode, 1)
    expect_match("last line", done.stdout.splitlines()[-1], "the deadline passed while the job ran")
    expect("table untouched", table.contents() == before, True)


CASES: tuple[Callable[[Session, str], dict[str, int] | None], ...] = (
    not_a_failed_write,
    signs_of_life,
    time_zones,
    other_versions,
    lost_markers,
    other_writes,
    one_of_several,
    copied_plans,
    foreign_files,
    pending_restore,
    clean_only_cleans,
    every_index,
    older_table,
    first_write,
    lock_held,
    spark_submit,
)


def run(lab: Session) -> None:
    """Run every case."""
    lab.cases("job", CASES)
    if lab.release == toolchain.RELEASES[0]:
        lab.cases("job", (no_table, deadline))
