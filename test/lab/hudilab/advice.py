"""Make tables slow or dear, follow the audit's advice as it is printed, and look again."""

import re
import shlex
import time
from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame

from hudilab import bucket, sentinel
from hudilab.features import BUCKETS
from hudilab.hudi import FILES_INDEX_ONLY, MERGE_ON_READ, NO_CLEAN, NO_METADATA
from hudilab.session import Session, expect
from hudilab.table import Options, Table

MOR = {**MERGE_ON_READ, **FILES_INDEX_ONLY}
TWO_CITIES = "if(id % 2 = 0, 'lima', 'oslo')"
TWO_DAYS = 49


def _rows(lab: Session, ids: range, city: str = "'lima'", version: int = 1, tasks: int = 1) -> DataFrame:
    numbers = lab.hudi.spark.range(ids.start, ids.stop, ids.step, tasks)
    return numbers.selectExpr("id", f"{city} as city", f"{version}L as version")


def _write(table: Table, rows: DataFrame, operation: str = "upsert") -> None:
    writer = rows.write.format("hudi").options(**table.options)
    writer.option("hoodie.datasource.write.operation", operation).mode("append").save(table.uri)


def _read(lab: Session, table: Table, query: str = "snapshot") -> DataFrame:
    rows = lab.hudi.spark.read.format("hudi").option("hoodie.datasource.query.type", query).load(table.uri)
    return rows.select(*sorted(name for name in rows.columns if not name.startswith("_hoodie")))


def _digest(rows: DataFrame) -> tuple[int, ...]:
    return tuple(rows.selectExpr("count(*)", "sum(hash(*))").collect()[0])


def _advice(report: sentinel.Report, code: str) -> str:
    """Return the remedy of a finding that must be there, and page nobody."""
    expect("alarms", sentinel.alarms(report), {})
    found = [finding for finding in report["findings"] if finding["code"] == code]
    expect(f"findings of {code} with {report['performance']}", len(found), 1)
    expect("it has a worth", found[0]["worth"] > 0, True)
    return str(found[0]["remedy"])


def _settings(remedy: str) -> Options:
    settings = dict(re.findall(r"`(hoodie\.[\w.]+)=([^`]*)`", remedy))
    expect(f"settings in {remedy!r}", bool(settings), True)
    return settings


def _copy(lab: Session, table: Table, settings: Options, operation: str = "upsert") -> Table:
    copy = Table.new(f"{table.name}-copy", {**table.options, **settings})
    _write(copy, _read(lab, table), operation)
    return copy


def _gone(code: str, figure: str, before: sentinel.Report, after: sentinel.Report, by: float = 2) -> None:
    """Expect the finding to have gone, and a figure to be so many times better."""
    _fell(figure, before, after, by)
    expect("advice left", [f["summary"] for f in after["findings"] if f["code"] == code], [])


def _fell(figure: str, before: sentinel.Report, after: sentinel.Report, by: float) -> None:
    def value(report: Any) -> float:
        for key in figure.split("."):
            report = report[key]
        return float(report)

    print(f"     {figure}: {value(before):g}, then {value(after):g}", flush=True)
    expect("alarms", sentinel.alarms(after), {})
    expect(f"{figure} fell", value(after) * by <= value(before), True)


def _clusters(lab: Session, name: str, options: Options) -> None:
    city = "concat('city', id % 11)"
    table = Table.new(lab.name(name), options)
    loader = table.using(
        {"hoodie.bulkinsert.sort.mode": "PARTITION_SORT", "hoodie.bulkinsert.shuffle.parallelism": "20"}
    )
    _write(loader, _rows(lab, range(50_000), city, tasks=20), "bulk_insert")
    _write(table, _rows(lab, range(3), city, version=2))
    rows, before = _digest(_read(lab, table)), sentinel.audit(table)
    table = table.using(_settings(_advice(before, "small-files")))
    for _ in range(2):
        _write(table, _rows(lab, range(1), city, version=2))
    _gone("small-files", "storage.live.files", before, sentinel.audit(table), by=15)
    expect("rows", _digest(_read(lab, table)), rows)
    expect("metadata mismatches", lab.hudi.metadata_mismatches(table), [])


def small_files_cow(lab: Session, name: str) -> None:
    """Cluster 20 small files in each of 11 partitions."""
    _clusters(lab, name, FILES_INDEX_ONLY)


def small_files_mor(lab: Session, name: str) -> None:
    """Do the same where some of them have logs."""
    _clusters(lab, name, MOR)


def small_buckets(lab: Session, name: str) -> None:
    """Copy a table of 50 small buckets to one of fewer."""
    table = Table.new(lab.name(name), {**NO_METADATA, **BUCKETS, "hoodie.bucket.index.num.buckets": "50"})
    _write(table, _rows(lab, range(2_000)))
    before = sentinel.audit(table)
    copy = _copy(lab, table, _settings(_advice(before, "small-files")))
    _write(copy, _rows(lab, range(100)))
    _gone("small-files", "storage.live.files", before, sentinel.audit(copy), by=50)
    expect("rows", _digest(_read(lab, copy)), _digest(_read(lab, table)))


def _with_logs(lab: Session, name: str, updated: int, updates: int) -> Table:
    table = Table.new(lab.name(name), {**MOR, **NO_CLEAN})
    _write(table, _rows(lab, range(50_000), TWO_CITIES), "bulk_insert")
    for version in range(updates):
        _write(table, _rows(lab, range(updated), TWO_CITIES, version + 2))
    return table


def _compacted(lab: Session, table: Table, before: sentinel.Report, follow: Callable[[str], object]) -> None:
    rows = _digest(_read(lab, table))
    expect("read-optimized rows are stale", _digest(_read(lab, table, "read_optimized")) != rows, True)
    follow(_advice(before, "compaction-backlog"))
    _gone("compaction-backlog", "performance.uncompacted_hours", before, sentinel.audit(table), by=1000)
    expect("rows", _digest(_read(lab, table)), rows)
    expect("read-optimized rows", _digest(_read(lab, table, "read_optimized")), rows)


def uncompacted(lab: Session, name: str) -> None:
    """Have the writer compact logs that outweigh their base files."""
    table = _with_logs(lab, name, 40_000, 1)
    table.age(TWO_DAYS)

    def follow(remedy: str) -> None:
        # Hudi tells time by its instants' names, which the lab cannot age. This is only the third commit.
        settings = _settings(remedy.replace("seconds=43200`", "seconds=1`"))
        _write(table.using(settings), _rows(lab, range(1), TWO_CITIES, 2))

    _compacted(lab, table, sentinel.audit(table), follow)


def passed_over(lab: Session, name: str) -> None:
    """Have a writer whose compactions take one file group at a time take them all."""
    table = _with_logs(lab, name, 40_000, 1)
    table.age(TWO_DAYS)
    eager = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    table = table.using({**eager, "hoodie.compaction.target.io": "1"})
    again = _rows(lab, range(2), TWO_CITIES, 2)
    _write(table, again)
    _compacted(
        lab, table, sentinel.audit(table), lambda remedy: _write(table.using(_settings(remedy)), again)
    )


def waiting_plan(lab: Session, name: str) -> None:
    """Run the command that is printed for a plan that nobody has run."""
    table = _with_logs(lab, name, 10, 1)
    lab.hudi.schedule(table, "Compaction")
    table.age(TWO_DAYS)

    def follow(remedy: str) -> None:
        command = shlex.split(remedy.split("`")[1])
        expect("command", command[:3], ["hudi-sentinel", "repair", table.location])
        expect("outcome", lab.repair(table, *command[3:])["outcome"], "repaired")

    _compacted(lab, table, sentinel.audit(table), follow)


def amplified_updates(lab: Session, name: str) -> None:
    """Move a table that rewrites 100,000 rows for one to merge-on-read."""
    table = Table.new(lab.name(name), NO_METADATA)
    _write(table, _rows(lab, range(100_000)), "bulk_insert")
    updates = [_rows(lab, range(key, key + 1), version=2) for key in range(3)]
    for update in updates[:2]:
        _write(table, update)
    before = sentinel.audit(table)
    copy = _copy(lab, table, _settings(_advice(before, "write-amplification")))
    for update in updates:
        _write(copy, update)
    _write(table, updates[2])
    _gone("write-amplification", "performance.write_amplification", before, sentinel.audit(copy), by=50_000)
    expect("rows", _digest(_read(lab, copy)), _digest(_read(lab, table)))


def amplified_inserts(lab: Session, name: str) -> None:
    """Stop a writer from rewriting 60,000 rows to add one."""
    table = Table.new(lab.name(name), NO_METADATA)
    _write(table, _rows(lab, range(60_000)), "bulk_insert")
    for key in range(60_000, 60_002):
        _write(table, _rows(lab, range(key, key + 1)))
    before = sentinel.audit(table)
    table = table.using(_settings(_advice(before, "write-amplification")))
    for key in range(60_002, 60_005):
        _write(table, _rows(lab, range(key, key + 1)))
    _gone("write-amplification", "performance.write_amplification", before, sentinel.audit(table), by=50_000)
    expect(
        "rows", _digest(_read(lab, table)), _digest(_rows(lab, range(60_005)).select("city", "id", "version"))
    )


def skew(lab: Session, name: str) -> None:
    """Partition by another column a table that has nearly all its 280 MB in one city."""
    table = Table.new(lab.name(name), {**NO_METADATA, "hoodie.parquet.compression.codec": "uncompressed"})
    rows = _rows(lab, range(2_800), "case id when 0 then 'oslo' when 1 then 'pune' else 'lima' end", tasks=4)
    filled = rows.selectExpr("*", "concat('d', id % 4) as day", "repeat(md5(string(id)), 3200) as filling")
    _write(table, filled, "bulk_insert")
    before = sentinel.audit(table)
    settings = _settings(_advice(before, "partition-skew").replace("COLUMN", "day"))
    copy = _copy(lab, table, settings, "bulk_insert")
    _gone("partition-skew", "performance.partition_skew", before, sentinel.audit(copy), by=100)
    expect("rows", _digest(_read(lab, copy)), _digest(_read(lab, table)))
    for large in (table, copy):
        large.load({})


def _audit_in_slow_motion(table: Table) -> sentinel.Report:
    """Audit a copy on which everything took 60 times as long, as the lab cannot wait for minutes a write."""
    now, copy = time.time(), Table(f"{table.name}-slow")
    contents = table.contents().items()
    copy.load({name: bucket.Object(content, now - 60 * (now - at)) for name, (content, at) in contents})
    return sentinel.audit(copy)


def slow_lookups(lab: Session, name: str) -> None:
    """Give a record index to a table whose small upserts slow down as it gains files."""
    table = Table.new(lab.name(name), {**MOR, **NO_CLEAN})
    for _ in range(3):
        _write(table, _rows(lab, range(8)))
    loader = table.using({"hoodie.bulkinsert.shuffle.parallelism": "190"})
    _write(loader, _rows(lab, range(8, 60_000), tasks=190), "bulk_insert")
    for _ in range(3):
        _write(table, _rows(lab, range(8), version=2))
    rows, before = _digest(_read(lab, table)), _audit_in_slow_motion(table)
    table = table.using(_settings(_advice(before, "slow-writes")))
    for _ in range(4):
        _write(table, _rows(lab, range(8), version=2))
    # The finding can stay: keeping the index up takes a few seconds, which slow motion makes minutes.
    after = _audit_in_slow_motion(table)
    _fell("performance.commit_seconds", before, after, by=1.3)
    expect(
        "an index is advised again", any("hoodie.index.type" in f["remedy"] for f in after["findings"]), False
    )
    expect("rows", _digest(_read(lab, table)), rows)


def run(lab: Session) -> None:
    """Run every case."""
    lab.cases("advice", (uncompacted, passed_over, waiting_plan, amplified_updates, amplified_inserts))
    lab.cases("advice", (small_files_cow, small_files_mor, small_buckets, skew, slow_lookups))
