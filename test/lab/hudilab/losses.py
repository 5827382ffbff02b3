"""Lose rows, let Hudi bury the evidence, and compare the verdict with what Hudi then reads."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from hudilab import sentinel, toolchain
from hudilab.hudi import COMPLETING, HEARTBEATS, NO_CLEAN, Hudi
from hudilab.session import SHAPES, TIDY, Session, expect
from hudilab.table import Table

# A row's partition and id.
Key = tuple[str, int]

# Has a late record lose to the stored one on every release.
BY_VERSION = {
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
    "hoodie.payload.ordering.field": "version",
}


def _keys(partitions: Iterable[str], *ids: int) -> list[Key]:
    return [(partition, n) for partition in partitions for n in ids]


def _select(keys: Iterable[Key], version: int) -> str:
    values = ", ".join(f"('{city}', {n})" for city, n in keys)
    return f"select id, city, {version}L as version from values {values} as written(city, id)"


@dataclass
class Writer:
    """Writes a table, and remembers the version that each row should have."""

    hudi: Hudi
    table: Table
    committed: dict[Key, int] = field(default_factory=dict)

    def send(self, table: Table, keys: list[Key], version: int, operation: str = "upsert") -> None:
        """Write rows without expecting them."""
        writer = self.hudi.spark.sql(_select(keys, version)).write.format("hudi").options(**table.options)
        writer.option("hoodie.datasource.write.operation", operation).mode("append").save(table.uri)

    def write(self, keys: list[Key], operation: str = "upsert") -> None:
        """Write a new version of these rows."""
        version = time.time_ns()
        self.send(self.table, keys, version, operation)
        self.committed |= dict.fromkeys(keys, version)

    def forget(self, keys: Iterable[Key]) -> None:
        """Expect these rows to be gone."""
        for key in keys:
            self.committed.pop(key, None)

    def compact(self) -> None:
        """Compact every log, if the table keeps any."""
        if self.table.merge_on_read:
            self.hudi.compact(self.table, self.hudi.schedule(self.table, "Compaction"))

    def cluster(self, *partitions: str) -> None:
        """Cluster these partitions."""
        table = self.table.using({"hoodie.clustering.plan.strategy.partition.selected": ",".join(partitions)})
        self.hudi.cluster(table, self.hudi.schedule(table, "Clustering"))

    def bury(self, keys: list[Key]) -> None:
        """Rewrite some rows until every commit so far is archived, and older versions are cleaned."""
        last, files = self.hudi.commits(self.table)[-1], self.table.data_files()
        # Archival waits for the cleaner to pass a clustering, and for a later compaction.
        self.write(keys)
        self.compact()
        self.table = self.table.using(TIDY)
        for _ in range(6):
            self.write(keys)
            if self.hudi.commits(self.table)[0] > last:
                break
        expect("Hudi archived", self.hudi.commits(self.table)[0] > last, True)
        expect("Hudi cleaned", bool(files - self.table.data_files()), True)

    def wrong(self) -> list[Key]:
        """List the rows that Hudi does not read as they were committed."""
        read = {(city, n): version for n, city, version in self.hudi.rows(self.table)}
        return sorted({key for key, _ in read.items() ^ self.committed.items()})


class Store:
    """An embedded store that watches one table."""

    def __init__(self, table: Table, name: str) -> None:
        """Start with no record."""
        self.table = table
        self.file = toolchain.WORK / f"{name}.db"
        self.file.unlink(missing_ok=True)

    def run(self) -> sentinel.Report:
        """Audit the table, and return the report that is then stored."""
        sentinel.run("run", self.table, "--state", self.file)
        return dict(json.loads(self._ask("status")))

    def accept(self) -> None:
        """Accept the open losses."""
        self._ask("accept", "--reason", "the lab can do without them")

    def _ask(self, command: str, *flags: str) -> str:
        return sentinel.call(command, self.table.options["hoodie.table.name"], "--state", self.file, *flags)


def _expect_sound(when: str, *reports: sentinel.Report) -> None:
    for report in reports:
        expect(f"verdict {when}", (report["status"], sentinel.alarms(report)), ("HEALTHY", {}))


def _expect_critical(when: str, code: str, *reports: sentinel.Report) -> None:
    for report in reports:
        alarms = sentinel.alarms(report)
        expect(f"verdict {when}, with {alarms}", (report["severity"], code in alarms), ("critical", True))


def _expect_counted(when: str, wrong: list[Key], *reports: sentinel.Report) -> None:
    """Expect each report to name the very partitions, and number of rows, that Hudi reads wrongly."""
    _expect_critical(when, "rows-lost", *reports)
    for n, report in enumerate(reports, 1):
        found = [finding for finding in report["findings"] if finding["code"] == "rows-lost"]
        got = sorted({p for finding in found for p in finding["partitions"]}), sum(f["rows"] for f in found)
        expect(f"report {n} {when}, {found}", got, (sorted({city for city, _ in wrong}), len(wrong)))


def _delete_newest(table: Table, *partitions: str) -> None:
    for partition in partitions:
        times = table.files(f"{partition}/")
        table.delete(max(times.keys() & table.data_files(), key=times.__getitem__))


def _lose_rows(lab: Session, shape: str) -> dict[str, int]:
    """Give each partition a fault of its own. A metadata table would stop the write that buries a file."""
    table = Table.new(lab.name(f"losses-{shape}"), {**SHAPES[shape], **NO_CLEAN, **HEARTBEATS})
    writer, mor = Writer(lab.hudi, table), shape == "mor"
    watching, absent = Store(table, "watching"), Store(table, "absent")
    bases, logs = ["base", "base-clustered"], ["only-log", "last-log", "log-clustered"] if mor else []
    raced, unharmed = ["raced", "raced-clustering"], ["sound", *(["raced-logs"] if mor else [])]
    everywhere = [*bases, *logs, *raced, *unharmed]

    writer.write(_keys(everywhere, 0, 1, 2, 3))
    if mor:
        writer.write(_keys(["last-log"], 1))
    # Inserts go to a small base file on both table types.
    writer.write(_keys(bases, 4, 5, 6) + _keys(logs, 2, 3))
    _expect_sound("at first", sentinel.audit(table), watching.run(), absent.run())

    _delete_newest(table, *bases, *logs)
    _expect_critical("once files are deleted", "missing-file", sentinel.audit(table), watching.run())

    both_append = unharmed[1:]
    slow_rows = _keys(["raced"], 4, 5) + _keys(["raced-clustering", *both_append], 1)
    slow = lab.hudi.hold(table, lambda: writer.write(slow_rows), r"^create raced/.*\.parquet")
    # A new watch lets others pass the writer that is held.
    lab.hudi.steps(table, lambda: writer.write(_keys(["raced"], 6) + _keys(both_append, 2)))
    writer.cluster(*(partition for partition in everywhere if "cluster" in partition))
    time.sleep(5)  # Before Hudi 1.0 only file times show that this write ends after the clustering.
    slow.finish()
    writer.write(_keys(everywhere, 0))
    writer.compact()
    wrong = writer.wrong()
    expect("partitions that lost rows", {city for city, _ in wrong}, {*bases, *logs, *raced})
    _expect_counted("once Hudi wrote on", wrong, sentinel.audit(table), watching.run())

    writer.bury(_keys(everywhere, 0))
    expect("rows lost in the end", writer.wrong(), wrong)
    _expect_counted("after archival", wrong, sentinel.audit(table), watching.run(), absent.run())

    watching.accept()
    _expect_sound("once accepted", watching.run())
    writer.write(_keys(everywhere, 0))
    writer.compact()
    writer.write(_keys(["sound"], 7))
    _expect_sound("after further writes", watching.run())
    _delete_newest(table, "sound")
    _expect_critical("after a new loss", "missing-file", watching.run())
    return {"faults": len(bases + logs + raced), "rows lost": len(wrong)}


def _merge(writer: Writer, partitions: list[str]) -> None:
    """Offer five rows to a MERGE INTO that updates one, deletes one, inserts one and skips two."""
    spark, version = writer.hudi.spark, time.time_ns()
    settings = ", ".join(f"'{name}' = '{value}'" for name, value in writer.table.options.items())
    name = writer.table.options["hoodie.table.name"]
    spark.sql(f"create table {name} using hudi tblproperties ({settings}) location '{writer.table.uri}'")
    spark.sql(
        f"merge into {name} t using ({_select(_keys(partitions, 1, 2, 3, 10, 11), version)}) s "
        "on t.id = s.id and t.city = s.city "
        "when matched and s.id = 1 then update set * "
        "when matched and s.id = 2 then delete "
        "when not matched and s.id = 10 then insert *"
    )
    writer.committed |= dict.fromkeys(_keys(partitions, 1, 10), version)
    writer.forget(_keys(partitions, 2))


def _lose_nothing(lab: Session, shape: str) -> dict[str, int]:
    """Do what makes a commit's counts look like a loss."""
    table = Table.new(lab.name(f"no-losses-{shape}"), {**SHAPES[shape], **NO_CLEAN, **BY_VERSION})
    writer, store, both = Writer(lab.hudi, table), Store(table, "watching"), ["lima", "oslo"]

    def delete(keys: list[Key]) -> None:
        writer.write(keys, "delete")
        writer.forget(keys)

    def overwrite() -> None:
        writer.forget([key for key in writer.committed if key[0] == "lima"])
        writer.write(_keys(["lima"], 0), "insert_overwrite")

    def die(aside: Table) -> None:
        writer.send(aside, _keys(both, 0, 1, 3), time.time_ns())

    # Row 4 is deleted first. Hudi 1.0.2 fails to compact logs that delete a row and bring it back.
    rewritten = _keys(both, 0) if (lab.release, shape) == ("1.0.2", "mor") else _keys(both, 0, 4)
    steps: dict[str, Callable[[], object]] = {
        "the first write": lambda: writer.write(_keys(both, *range(6))),
        "inserts into small files": lambda: writer.write(_keys(both, 6, 7), "insert"),
        "a merge": lambda: _merge(writer, both),
        "deletes": lambda: delete(_keys(["lima"], 4, 5, 98) + _keys(["oslo"], 99)),
        "late records": lambda: writer.send(table, _keys(both, 0, 3), version=1),
        "a failed write": lambda: lab.hudi.abandon(table, die, COMPLETING),
        "its rollback": lambda: writer.write(rewritten),
        "a compaction": writer.compact,
        "more deletes": lambda: delete(_keys(both, 6, 7)),
        "a clustering": lambda: writer.cluster(*both),
        "an overwrite": overwrite,
        "archival": lambda: writer.bury(_keys(both, 0)),
    }
    for what, step in steps.items():
        step()
        reports = sentinel.audit(table), store.run()
        expect(f"alarms after {what}", [sentinel.alarms(report) for report in reports], [{}, {}])
    expect("rows lost", writer.wrong(), [])
    return {"sound states audited": len(steps)}


def run(lab: Session) -> None:
    """Try both table types, with faults and without."""
    for shape in ("cow", "mor"):
        lab.case("losses", f"faults-{shape}", partial(_lose_rows, lab, shape))
        lab.case("losses", f"innocent-{shape}", partial(_lose_nothing, lab, shape))
