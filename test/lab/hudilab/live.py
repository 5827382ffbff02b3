"""Audit a table again and again while a real writer commits, compacts, cleans and archives."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from hudilab import sentinel
from hudilab.session import Session, expect

AUDITS, WRITES = 50, 12

BUSY = {
    "hoodie.clean.automatic": "true",
    "hoodie.cleaner.commits.retained": "2",
    "hoodie.keep.min.commits": "4",
    "hoodie.keep.max.commits": "5",
    "hoodie.metadata.compact.max.delta.commits": "3",
}
COMPACTING = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "2"}


def _audit_while_writing(lab: Session, shape: str) -> dict[str, int]:
    table = lab.table(f"live-{shape}", shape).using(BUSY | (COMPACTING if "mor" in shape else {}))
    hudi, reports = lab.hudi, list[sentinel.Report]()
    hudi.write(table, range(8))  # The first clean ends the base table's real backlog.
    first = hudi.commits(table)[0]

    def write() -> None:
        written = 0
        while written < WRITES or len(reports) < AUDITS:
            hudi.write(table, range(8))
            written += 1

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        while not writer.done():
            reports.append((sentinel.verify if len(reports) % 2 else sentinel.audit)(table))
            time.sleep(0.1)
        writer.result()
    expect("the writer archived", first in hudi.commits(table), False)
    expect("alarms", [alarms for alarms in map(sentinel.alarms, reports) if alarms], [])
    return {
        "audits": len(reports),
        "that saw a pending instant": sum(bool(report["pending"]) for report in reports),
        "that compared the metadata table": sum(r["metadata_table_status"] == "HEALTHY" for r in reports),
    }


def run(lab: Session) -> None:
    """Try both table types."""
    for shape in ("cow-metadata", "mor-metadata"):
        lab.case("live", shape, partial(_audit_while_writing, lab, shape))
