"""Compare the audit's verdict on the metadata table with Hudi's own listings."""

from collections.abc import Callable
from functools import partial

from hudilab import sentinel
from hudilab.hudi import COMPLETING, COMPLETING_METADATA, KEEP_ONE, Hudi
from hudilab.session import Session, expect
from hudilab.table import Table


def _newest(table: Table, ending: str = "") -> str:
    return max((name for name in table.data_files() if name.endswith(ending)), key=table.files().__getitem__)


def _sound(_hudi: Hudi, _table: Table) -> None:
    pass


def _sound_after_services(hudi: Hudi, table: Table) -> None:
    busy = table.using(
        {
            "hoodie.clean.automatic": "true",
            "hoodie.cleaner.commits.retained": "1",
            "hoodie.metadata.compact.max.delta.commits": "2",
        }
    )
    for point in (COMPLETING_METADATA, COMPLETING):
        hudi.abandon(table, lambda aside: hudi.write(aside, range(4)), point)
        hudi.write(busy, range(4))


def _file_deleted(_hudi: Hudi, table: Table) -> None:
    table.delete(_newest(table))


def _file_grown(_hudi: Hudi, table: Table) -> None:
    file = _newest(table, ".parquet")
    table.put(file, table.read(file) + b"more")


def _partition_deleted(_hudi: Hudi, table: Table) -> None:
    table.delete(*table.files("oslo/"))


def _commit_not_listed(hudi: Hudi, table: Table) -> None:
    """Lose the log in which the metadata table lists the newest commit's files."""
    folder = ".hoodie/metadata/files/"
    known = table.files(folder)
    hudi.write(table, range(4))
    table.delete(*table.files(folder).keys() - known)


def _clean_not_listed(hudi: Hudi, table: Table) -> None:
    """Put back the metadata table from before a clean, and let the writer go on."""
    if table.merge_on_read:
        hudi.compact(table, hudi.schedule(table, "Compaction"))
    metadata = Table(f"{table.name}/.hoodie/metadata")
    earlier = metadata.contents()
    hudi.call(table.using(KEEP_ONE), "clean")
    metadata.load(earlier)
    hudi.write(table, range(4))


# Each state, and whether it is damage.
STATES: dict[str, tuple[Callable[[Hudi, Table], None], bool]] = {
    "sound": (_sound, False),
    "sound-after-services": (_sound_after_services, False),
    "file-deleted": (_file_deleted, True),
    "file-grown": (_file_grown, True),
    "partition-deleted": (_partition_deleted, True),
    "commit-not-listed": (_commit_not_listed, True),
    "clean-not-listed": (_clean_not_listed, True),
}


def _compare(lab: Session, state: str, shape: str) -> dict[str, int]:
    hudi, table = lab.hudi, lab.table(f"{state}-{shape}", shape)
    bring_about, damaged = STATES[state]
    bring_about(hudi, table)
    mismatches = hudi.metadata_mismatches(table)
    expect(f"Hudi finds mismatches ({mismatches})", bool(mismatches), damaged)
    report = sentinel.audit(table)
    expect(
        f"status ({mismatches})", report["metadata_table_status"], "INCONSISTENT" if damaged else "HEALTHY"
    )
    if (state, shape) != ("commit-not-listed", "mor-metadata"):
        return {"damaged": int(damaged)}

    rows = hudi.rows(table.using({"hoodie.metadata.enable": "false"}))
    outcome = lab.repair(table, "--operation", "rebuild-metadata")
    expect(f"rebuild ({outcome['reason']})", outcome["outcome"], "repaired")
    expect("rows after the rebuild", hudi.rows(table), rows)
    lab.carry_on(table, rows)
    return {"damaged": 1, "rebuilt": 1}


def run(lab: Session) -> None:
    """Try every state on both table types."""
    for shape in ("cow-metadata", "mor-metadata"):
        for state in STATES:
            lab.case("metadata", f"{state}-{shape}", partial(_compare, lab, state, shape))
