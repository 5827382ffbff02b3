"""Roll back writes whose markers and storage disagree, and let Hudi carry on."""

import time
from collections.abc import Callable
from functools import partial
from itertools import product

from hudi_repair import DIRECT_MARKERS
from hudilab.crashes import STALE_SECONDS
from hudilab.hudi import COMPLETING, COMPLETING_METADATA, KEEP_ONE, completing
from hudilab.job import fail_a_write, rolls_back
from hudilab.session import Session, expect, expect_match
from hudilab.table import Table

# Inserts then make base files of their own, beside the logs of updates.
NEW_GROUPS = {"hoodie.parquet.small.file.limit": "0"}

STORING_A_LOG = r"^create (lima|oslo)/\..*\.log\."
UNDOING_METADATA = r"^delete \.hoodie/metadata/\.hoodie/(timeline/)?[\d_]+\.deltacommit$"
UNDONE_METADATA = r"^create \.hoodie/metadata/\.hoodie/(timeline/)?[\d_]+\.rollback$"


def _lose_markers(table: Table, failed: str, partition: str) -> None:
    """Lose the markers of one partition, out of the files in which the timeline server keeps them."""
    lost = 0
    for file in table.files(f".hoodie/.temp/{failed}/"):
        markers = table.read(file).splitlines(keepends=True)
        kept = [marker for marker in markers if not marker.startswith(partition.encode())]
        table.put(file, b"".join(kept))
        lost += len(markers) - len(kept)
    expect("markers were lost", lost > 0, True)


def _log_never_stored(lab: Session, table: Table) -> str:
    # The usual crash on S3, where a log appears only when it is whole.
    before = table.data_files()
    aside = table.copy(f"{table.name}-held")
    lab.hudi.hold(aside, lambda: lab.hudi.write(aside, range(8), "upsert"), STORING_A_LOG, count=2)
    # Two tasks write at once, so the first log may still be on its way when the second is held.
    deadline = time.monotonic() + 60
    while not aside.data_files() - before and time.monotonic() < deadline:
        time.sleep(0.1)
    aside.copy(table.name)
    failed = lab.hudi.pending(table)[-1][0]
    markers = b"".join(map(table.read, table.files(f".hoodie/.temp/{failed}/")))
    expect("logs marked, and stored", (markers.count(b".log."), len(table.data_files() - before)), (2, 1))
    return failed


def _nothing_marked(lab: Session, table: Table) -> str:
    return fail_a_write(lab, table, r"^create \.hoodie/\.temp/", ids=range(8))


def _some_markers_lost(lab: Session, table: Table) -> str:
    failed = fail_a_write(lab, table.using(NEW_GROUPS), COMPLETING_METADATA)
    _lose_markers(table, failed, "lima")
    return failed


def _all_markers_lost(lab: Session, table: Table) -> str:
    failed = fail_a_write(lab, table.using(NEW_GROUPS), COMPLETING)
    table.delete(*table.files(f".hoodie/.temp/{failed}/"))
    return failed


def _new_groups_of_logs(lab: Session, table: Table) -> str:
    # This index starts a file group with a log, as Flink does.
    before = table.data_files()
    failed = fail_a_write(lab, table.using({**NEW_GROUPS, "hoodie.index.type": "INMEMORY"}), ids=range(8, 12))
    expect(
        "new files are its own logs", {f"_{failed}.log." in f for f in table.data_files() - before}, {True}
    )
    return failed


def _overwrite_unmarked(lab: Session, table: Table) -> str:
    failed = fail_a_write(lab, table, completing("replacecommit"), "insert_overwrite")
    _lose_markers(table, failed, "oslo")
    return failed


def _stopped(
    crash: Callable[[Session, Table], str], point: str, settings: dict[str, str], lab: Session, table: Table
) -> str:
    """Have Hudi plan its own rollback of a crash, and stop it for good."""
    failed = crash(lab, table)
    # A plan names the table that it was made for, so the writer is held on this one.
    lab.hudi.hold(table, lambda: lab.hudi.call(table.using(settings), "rollback", failed), point)
    lab.kill()
    # Hudi 1.2 resumes no rollback in the metadata table until its heartbeat there has expired.
    table.age(STALE_SECONDS / 3600)
    return failed


_BY_LISTING = {"hoodie.rollback.using.markers": "false"}

# These end the JVM, and so come last.
_RESUMED = {
    "resumed-log-never-stored": partial(_stopped, _log_never_stored, completing("rollback"), {}),
    "resumed-by-listing": partial(_stopped, _all_markers_lost, STORING_A_LOG + "|^delete oslo/", _BY_LISTING),
    "resumed-in-the-metadata-table": partial(_stopped, fail_a_write, UNDOING_METADATA, {}),
    "resumed-late-in-the-metadata-table": partial(_stopped, fail_a_write, UNDONE_METADATA, {}),
    "resumed-as-the-job-marks": partial(_stopped, fail_a_write, completing("rollback"), DIRECT_MARKERS),
}

CRASHES: dict[str, Callable[[Session, Table], str]] = {
    "log-never-stored": _log_never_stored,
    "nothing-marked": _nothing_marked,
    "some-markers-lost": _some_markers_lost,
    "all-markers-lost": _all_markers_lost,
    "new-groups-of-logs": _new_groups_of_logs,
    "overwrite-unmarked": _overwrite_unmarked,
    **_RESUMED,
}


def _roll_back(lab: Session, crash: str, shape: str) -> None:
    table = lab.table(f"{crash}-{shape}", shape)
    rolls_back(lab, table, CRASHES[crash](lab, table))


def stopped_in_the_metadata_table_alone(lab: Session, name: str) -> None:
    """Run each kind of repair after a clean has died twice, the second time while it undid the first."""
    rows, repairs = {}, {}
    for operation in ("clean", "rollback", "compact"):
        table = lab.table(f"{name}-{operation}", "mor-metadata-v6")
        lab.hudi.compact(table, lab.hudi.schedule(table, "Compaction"))
        lab.hudi.write(table, range(8))
        rows[operation], flags = lab.hudi.rows(table), tuple[str, ...]()
        if operation == "rollback":
            flags = ("--instants", fail_a_write(lab, table))
        elif operation == "compact":
            flags = ("--instants", lab.hudi.schedule(table, "Compaction"))
        repairs[operation] = table, flags
    for point in (COMPLETING_METADATA, UNDONE_METADATA):
        for table, _ in repairs.values():
            lab.hudi.hold(table, partial(lab.hudi.call, table.using(KEEP_ONE), "clean"), point)
        lab.kill()
    for operation, (table, flags) in repairs.items():
        table.age(STALE_SECONDS / 3600)
        if flags:
            expect_match(operation, lab.job(table, operation, *flags), "^done")
        expect_match("clean", lab.job(table, "clean", "--retention", "versions=1"), "^done")
        expect("pending", lab.hudi.pending(table), [])
        lab.carry_on(table, rows[operation])


def run(lab: Session) -> None:
    """Try each crash on the release's own table version, and on version 6, whose logs stay."""
    shapes = ["mor-metadata", *(["mor-metadata-v6"] if lab.release >= "1" else [])]
    for crash, shape in [("all-markers-lost", "unpartitioned-v6"), *product(CRASHES, shapes)]:
        lab.case("rollbacks", f"{crash}-{shape}", partial(_roll_back, lab, crash, shape))
    lab.cases("rollbacks", [stopped_in_the_metadata_table_alone])
