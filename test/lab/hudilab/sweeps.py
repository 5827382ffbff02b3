"""Sweep orphans, and let Hudi say whether readers see the same rows."""

import json
from functools import partial

from hudilab import sentinel
from hudilab.hudi import COMPLETING, Hudi
from hudilab.session import Session, expect
from hudilab.table import Table

ARCHIVING = {
    "hoodie.clean.automatic": "true",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}


def _leave_orphans(hudi: Hudi, table: Table, operation: str) -> set[str]:
    """Fail a write to one partition, and have Hudi roll it back without its markers."""
    committed = table.data_files()
    hudi.abandon(table, lambda aside: hudi.write(aside, [1, 3], operation), COMPLETING)
    orphans, failed = table.data_files() - committed, hudi.pending(table)[0][0]
    table.delete(*table.files(f".hoodie/.temp/{failed}/"))
    hudi.call(table, "rollback", failed)
    expect("files that the rollback deleted", orphans - table.data_files(), set())
    return orphans


def _sweep(table: Table) -> set[str]:
    """Apply a sweep, and return the files that went."""
    table.age(hours=4 * 24)
    before, quarantine = table.data_files(), f"{table.location}-quarantine"
    plan = json.loads(sentinel.run("sweep", table, "--apply", "--quarantine", quarantine, "--allow-large"))
    gone = before - table.data_files()
    expect("files gone", gone, {file["path"] for file in plan["files"] if file["decision"] == "delete"})
    return gone


def _hidden(lab: Session, shape: str) -> dict[str, int]:
    hudi, table = lab.hudi, lab.table(f"hidden-{shape}", shape)
    orphans = _leave_orphans(hudi, table, "upsert" if "cow" in shape else "bulk_insert")
    hudi.write(table, [0])
    rows = hudi.rows(table)
    expect("swept", _sweep(table), orphans)
    expect("rows", hudi.rows(table), rows)
    lab.carry_on(table, rows)
    return {"orphans removed": len(orphans)}


def _exposed(lab: Session, shape: str) -> dict[str, int]:
    hudi, table = lab.hudi, lab.table(f"exposed-{shape}", shape)
    orphans = _leave_orphans(hudi, table, "bulk_insert")
    true_rows = [row for row in hudi.rows(table) if row[0] != 0]
    for _ in range(6):
        hudi.write(table.using(ARCHIVING), [0])
    expect("keys before", [row[0] for row in hudi.rows(table)], [0, 1, 1, 2, 3, 3, 4, 5, 6, 7])
    severities = [f["severity"] for f in sentinel.audit(table)["findings"] if f["code"] == "orphan-files"]
    expect("orphan-files", severities, ["critical"])
    expect("swept", _sweep(table), orphans)
    rows = hudi.rows(table)
    expect("rows", rows[1:], true_rows)
    lab.carry_on(table, rows)
    return {"orphans removed": len(orphans), "duplicate rows gone": 2}


def run(lab: Session) -> None:
    """Sweep orphans that the timeline still hides, and ones that archival has shown to readers."""
    for shape in ("cow-metadata", "mor"):
        lab.case("sweeps", f"hidden-{shape}", partial(_hidden, lab, shape))
    lab.case("sweeps", "exposed-cow", partial(_exposed, lab, "cow"))
