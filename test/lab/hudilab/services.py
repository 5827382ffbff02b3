"""Run waiting and killed compactions and clusterings through the command."""

import json
import posixpath
from concurrent.futures import ThreadPoolExecutor

from hudilab import sentinel
from hudilab.hudi import (
    COMPLETING,
    FILES_INDEX_ONLY,
    MERGE_ON_READ,
    NO_CLEAN,
    NO_METADATA,
    VERSION_6,
    completing,
)
from hudilab.job import HASTY_LOCK, SHARED_LOCK, fail_a_write, refuses
from hudilab.session import Session, expect, expect_match
from hudilab.table import Options, Table

PLANS = {"compact": "Compaction", "cluster": "Clustering"}
COMPLETES_AS = {"compact": "commit", "cluster": "replacecommit"}

BY_EVENT_TIME = {
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
}
SNAPPY = {"hoodie.parquet.compression.codec": "snappy"}
RECORD_INDEX = {
    "hoodie.metadata.record.index.enable": "true",
    "hoodie.metadata.record.index.min.filegroup.count": "1",
    "hoodie.index.type": "RECORD_INDEX",
}
ALLOW_UPDATES = {
    "hoodie.clustering.updates.strategy": (
        "org.apache.hudi.client.clustering.update.strategy.SparkAllowUpdateStrategy"
    )
}


def _history(lab: Session, name: str, options: Options) -> Table:
    """Write logs with updates, a delete, and late records for a base row and for an updated one."""
    hudi = lab.hudi
    table = Table.new(lab.name(name), {**MERGE_ON_READ, **NO_CLEAN, **BY_EVENT_TIME, **SNAPPY, **options})
    hudi.write(table, range(8), version=10)
    hudi.write(table, [1, 2], version=20)
    hudi.write(table, [2, 3], version=5)
    hudi.write(table, [4], "delete", version=30)
    want = [(0, 10), (1, 20), (2, 20), (3, 10), (5, 10), (6, 10), (7, 10)]
    expect("rows that the writer left", [(key, version) for key, _, version in hudi.rows(table)], want)
    return table


def _kill(lab: Session, table: Table, operation: str, instant: str) -> None:
    """Leave an attempt that wrote all its files, and the metadata table if there is one."""
    run = getattr(lab.hudi, operation)
    last_step = completing(COMPLETES_AS[operation])
    if operation == "compact":
        lab.hudi.abandon(table, lambda aside: run(aside, instant), last_step)
    else:  # Its plan holds absolute paths, so Hudi 1.0 cannot run it on a copy.
        writer = lab.hudi.hold(table, lambda: run(table, instant), last_step)
        stopped = table.contents()
        writer.finish()
        table.load(stopped)
    table.age(0.27)


def _repairs(lab: Session, table: Table, operation: str, instant: str, *flags: str) -> None:
    hudi = lab.hudi
    rows, properties = hudi.rows(table), table.properties()
    stale = {name for name in table.data_files() if name.endswith(f"_{instant}.parquet")}
    outcome = lab.repair(table, "--operation", operation, *flags)
    expect(f"{operation} ({outcome['reason']})", (outcome["outcome"], outcome["harm"]), ("repaired", False))
    expect("instants", outcome["instants"], [instant])
    expect("completed", instant in hudi.commits(table), True)
    expect("rows", hudi.rows(table), rows)
    expect("rows by a listing of storage", hudi.rows(table.using(NO_METADATA)), rows)
    expect("files of the killed attempt", stale & table.data_files(), set())
    expect("properties", table.properties(), properties)
    written = max(name for name in table.data_files() if name.endswith(f"_{instant}.parquet"))
    footer = hudi.jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(
        hudi.spark._jsc.hadoopConfiguration(), hudi.jvm.org.apache.hadoop.fs.Path(f"{table.uri}/{written}")
    )
    codec = table.options.get("hoodie.parquet.compression.codec", "gzip")
    expect("codec", footer.getBlocks()[0].getColumns()[0].getCodec().name().lower(), codec)


def _both(lab: Session, table: Table, killed: bool, *flags: str) -> None:
    """Compact, then cluster a base file with a late record in its log, then let Hudi carry on."""
    hudi = lab.hudi
    for operation, plan in PLANS.items():
        instant = hudi.schedule(table, plan)
        if operation == "compact":  # These logs may bear the plan's instant, and are no part of an attempt.
            hudi.write(table, [5, 6], version=15)
            hudi.write(table, [1], version=5)
        if killed:
            _kill(lab, table, operation, instant)
            table.delete(*table.files(f".hoodie/.temp/{instant}/"))
        _repairs(lab, table, operation, instant, *flags)
        expect("again", lab.job(table, operation, "--instants", instant), "done: already completed")
    lab.carry_on(table, hudi.rows(table))


def waiting(lab: Session, name: str) -> None:
    """Run plans that never began, under a shared lock, on a table with a record index."""
    table = _history(lab, name, RECORD_INDEX)
    _both(lab, table, False, "--hoodie-properties", json.dumps(SHARED_LOCK))
    expect("lock left", table.files(".hoodie/lock"), {})


def killed(lab: Session, name: str) -> None:
    """Run plans whose attempt reached the metadata table, and whose markers are lost."""
    _both(lab, _history(lab, name, FILES_INDEX_ONLY), True)


def killed_version_6(lab: Session, name: str) -> None:
    """Do the same where a later release keeps the table at version 6."""
    _both(lab, _history(lab, name, {**FILES_INDEX_ONLY, **VERSION_6}), True)


def quick(lab: Session, name: str) -> None:
    """Finish one killed compaction, which the audit's finding offers."""
    table = _history(lab, name, NO_METADATA)
    instant = lab.hudi.schedule(table, "Compaction")
    _kill(lab, table, "compact", instant)
    findings = sentinel.audit(table, *sentinel.SOON_IDLE)["findings"]
    remedy = next(f["remedy"] for f in findings if f["code"] == "service-stalled")
    expect_match("remedy", remedy, "--operation compact")
    _repairs(lab, table, "compact", instant)


def refusals(lab: Session, name: str) -> None:
    """Refuse bad inputs, other targets, a live attempt and another ordering, and change no byte."""
    hudi, table = lab.hudi, lab.table(name, "mor")
    instant = hudi.schedule(table, "Compaction")
    flags, sound = ("--instants", instant), table.contents()
    log = min(file for file in table.data_files() if ".log." in file)

    def command_refuses(rule: str) -> None:
        before = table.contents()
        expect("the command", lab.repair(table, "--operation", "compact").get("refusal"), rule)
        expect("table untouched", table.contents() == before, True)

    table.delete(log)
    refuses(lab, table, "are gone", "compact", *flags)
    command_refuses("table-damaged")
    table.put(log, sound[log].content[:-20])
    refuses(lab, table, "corrupt block|cannot be read", "compact", *flags)
    command_refuses("table-damaged")
    table.load(sound)
    table.delete(max(file for file in sound if file.endswith(".deltacommit")))
    refuses(lab, table, "would drop the rows", "compact", *flags)
    table.load(sound)
    refuses(lab, table, "is not a clustering", "cluster", *flags)
    other = json.dumps({"hoodie.payload.ordering.field": "id"})
    refuses(lab, table, "readers go by 'version'", "compact", *flags, "--hoodie-properties", other)
    stray = f"{posixpath.dirname(log)}/stray-0_0-1-1_{instant}.parquet"
    table.put(stray, b"PAR1")
    refuses(lab, table, "earlier attempt", "compact", *flags)
    table.load(sound)
    table.put(".hoodie/lock", b"")
    before = table.contents()
    outcome = lab.job(table, "compact", *flags, "--hoodie-properties", json.dumps(HASTY_LOCK))
    expect_match("beside a lock", outcome, "^failed: .*Unable to acquire")
    expect("table untouched", table.contents() == before, True)
    table.load(sound)
    hudi.abandon(table, lambda aside: hudi.compact(aside, instant), COMPLETING)
    refuses(lab, table, "may still be running", "compact", *flags, "--min-idle-seconds", "600")


def flipped_bit(lab: Session, name: str) -> None:
    """Commit nothing from a base file that decodes, but to another value than was written."""
    hudi = lab.hudi
    plain = {**MERGE_ON_READ, **NO_METADATA, "hoodie.parquet.compression.codec": "uncompressed"}
    table = Table.new(lab.name(name), plain)
    hudi.write(table, [1, 3], version=0x1122334455667788)
    hudi.write(table, [1], version=0x2122334455667788)
    base = next(file for file in table.data_files() if file.endswith(".parquet"))
    value, sound = bytes.fromhex("8877665544332211"), table.read(base)
    table.put(base, sound.replace(value, b"\x89" + value[1:], 1))
    expect("flipped", table.read(base) != sound, True)
    for operation, plan in PLANS.items():
        before = table.contents()
        instant = hudi.schedule(table, plan)
        expect_match(operation, lab.job(table, operation, "--instants", instant), "^failed: .*CRC")
        expect("committed", instant in hudi.commits(table), False)
        table.load(before)


def later_writes(lab: Session, name: str) -> None:
    """Refuse a clustering that would undo an update, but not for one that was rejected or rolled back."""
    hudi = lab.hudi
    for shape in ("cow", "mor"):
        table = lab.table(f"{name}-{shape}", shape)
        instant = hudi.schedule(table, "Clustering")
        planned = table.contents()
        hudi.write(table.using(ALLOW_UPDATES), [1])
        refuses(lab, table, "written after its plan", "cluster", "--instants", instant)
        table.load(planned)
        failed = fail_a_write(lab, table.using(ALLOW_UPDATES), ids=[1])
        expect_match("rollback", lab.job(table, "rollback", "--instants", failed), "^done")
        rejected = ""
        try:
            hudi.write(table, [1])
        except Exception as error:  # Hudi rejects updates to the plan's files.
            rejected = str(error)
        expect_match("the update", rejected, "(?i)clustering")
        _repairs(lab, table, "cluster", instant)


def taken_over(lab: Session, name: str) -> None:
    """Commit nothing once the writer has rolled back the job's attempt and run the plan itself."""
    hudi = lab.hudi
    for operation, plan in PLANS.items():
        table = lab.table(f"{name}-{operation}", "mor")
        rows, instant = hudi.rows(table), hudi.schedule(table, plan)
        flags = ("--instants", instant, "--hoodie-properties", json.dumps(SHARED_LOCK))
        with ThreadPoolExecutor() as pool:
            # The job has written its files when it waits for a lock for the second time.
            gate = hudi.jvm.HoldingFileSystem.watch(table.name, r"^create \.hoodie/lock$", 2)
            job = pool.submit(lab.job, table, operation, *flags)
            try:
                while gate.heldAt() is None and not job.done():
                    hudi.jvm.java.lang.Thread.sleep(100)
                hudi.jvm.HoldingFileSystem.watch(table.name, "", 0)  # The writer passes another gate.
                getattr(hudi, operation)(table, instant)
            finally:
                gate.release()
        expect_match(operation, job.result(), "^failed: another job took over")
        expect("rows", hudi.rows(table), rows)
        expect("findings", sentinel.alarms(sentinel.audit(table, *sentinel.SOON_IDLE)), {})


def run(lab: Session) -> None:
    """Run every case."""
    lab.cases("services", (quick, waiting, killed, refusals, flipped_bit, later_writes, taken_over))
    if lab.release >= "1":
        lab.cases("services", (killed_version_6,))
