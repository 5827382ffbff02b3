"""Hudi's own count of rows judges the record's, and its writes open and shut the gate."""

import json
import shutil
import time
from functools import partial

from hudilab import sentinel, toolchain
from hudilab.hudi import MERGE_ON_READ, NO_CLEAN, NO_METADATA
from hudilab.session import TIDY, Session, expect, expect_match
from hudilab.table import Options, Table

EVENT_TIMES = {
    "hoodie.payload.event.time.field": "version",
    "hoodie.write.track.event.time.watermark": "true",
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
}


def _follow(lab: Session, shape: str, options: Options) -> dict[str, int]:
    hudi = lab.hudi
    table = Table.new(lab.name(f"gates-{shape}"), {**NO_METADATA, **NO_CLEAN, **EVENT_TIMES, **options})
    state = toolchain.WORK / f"gates-{lab.release}-{shape}.db"
    state.unlink(missing_ok=True)
    counts = {"row counts compared": 0, "exact": 0}

    def audit(when: str, *, exact: bool) -> list[sentinel.Report]:
        """Audit at timeline depth, in full, and in full with no memory. `exact` is what the first must be."""
        stored = ("--state", state)
        reports = [
            json.loads(sentinel.run("run", table, *stored, "--depth", d)) for d in ("timeline", "full")
        ]
        reports.append(sentinel.audit(table))
        rows = len(hudi.rows(table))
        for report, must in zip(
            reports, (exact, exact or shape == "cow", exact or shape == "cow"), strict=True
        ):
            count, bounds = report["writes"]["row_count"], report["writes"]["row_bounds"]
            within = bounds["least"] <= rows and (bounds["most"] is None or rows <= bounds["most"])
            expect(f"{rows} rows {when} are within {bounds}", within, True)
            if must or count is not None:
                expect(f"rows {when}", count, rows)
            counts["row counts compared"] += 1
            counts["exact"] += count is not None
        return reports

    def expect_alarm(when: str, reports: list[sentinel.Report], pattern: str = "") -> None:
        for alarms in map(sentinel.alarms, reports):
            expect(f"alarms {when}", set(alarms), {"volume-anomaly"} if pattern else set())
            expect_match(f"the summary {when}", alarms.get("volume-anomaly", ""), pattern)

    def is_open(*flags: str) -> bool:
        verdict = sentinel.call("gate", table.options["hoodie.table.name"], "--state", state, *flags)
        return bool(json.loads(verdict)["open"])

    def moment() -> str:
        """Return a time between two writes, by a clock that counts seconds."""
        now = int(time.time())
        time.sleep(1.1)
        return str(now)

    hudi.write(table, range(1000))
    expect_alarm("at first", audit("at first", exact=False))
    before = moment()
    landed = [("--written-after", before), ("--event-time-after", before)]
    in_lima, in_oslo = ((*landed[0], "--partition", city) for city in ("lima", "oslo"))

    hudi.write(table, [*range(10), 5000], "delete")
    expect_alarm("after a delete", audit("after a delete", exact=False))
    expect("the gates after a delete", [is_open(*flags) for flags in landed], [False, False])

    hudi.write(table, range(990, 1020, 2))
    expect_alarm("after an upsert", audit("after an upsert", exact=shape == "cow"))
    # Before 1.1, Hudi asks a log's record for its event time before it has decoded the record.
    timed = shape == "cow" or lab.release >= "1.1"
    gates = [is_open(*flags) for flags in (*landed, in_lima, in_oslo)]
    expect("the gates", gates, [True, timed, True, False])

    before = moment()
    dropping = table.using({"hoodie.datasource.write.partitions.to.delete": "lima"})
    hudi.write(dropping, [0], "delete_partition")
    expect_alarm("after a drop", audit("after a drop", exact=False))
    expect("the gates after a drop", [is_open(*in_lima), is_open("--written-after", before)], [False, False])

    hudi.write(table, range(1000), "insert_overwrite_table")
    expect_alarm("after a reload", audit("after a reload", exact=True))
    hudi.write(table, range(3), "insert_overwrite_table")
    expect_alarm("after an overwrite", audit("after an overwrite", exact=True), "from 1,000 rows to 3\\.")
    return counts


def stream(lab: Session, name: str) -> None:
    """Structured Streaming loses its own state twice: with its checkpoint in sight, and with it archived."""
    hudi = lab.hudi
    table = Table.new(lab.name(f"gates-{name}"), {**NO_METADATA, **NO_CLEAN})
    folder = toolchain.WORK / f"gates-{lab.release}-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "source").mkdir(parents=True)

    def consume() -> None:
        source = hudi.spark.readStream.schema("id int, city string, version long").json(
            f"file://{folder}/source"
        )
        sink = source.writeStream.format("hudi").options(**table.options).trigger(availableNow=True)
        sink.option("checkpointLocation", f"file://{folder}/job").start(table.uri).awaitTermination()

    def look(when: str, position: str, finding: str) -> None:
        rows = len(hudi.rows(table))
        for depth in ("timeline", "full"):
            report = json.loads(sentinel.run("run", table, "--state", folder / "state.db", "--depth", depth))
            positions = [(c["writer"], c["position"]) for c in report["writes"]["checkpoints"]]
            expect(f"positions {when}", positions, [("structured-streaming", position)])
            found = [f for f in report["findings"] if f["code"] == "checkpoint-regressed"]
            expect_match(when, " ".join(f"{f['severity']}: {f['summary']}" for f in found), finding)
        expect(f"rows {when}", sentinel.audit(table)["writes"]["row_count"], rows)

    for batch in range(3):
        (folder / "source" / f"{batch}.json").write_text(
            json.dumps({"id": batch, "city": "rome", "version": 1})
        )
        consume()
    look("after three batches", "2", "^$")

    commits = hudi.commits(table)
    shutil.rmtree(folder / "job")
    consume()
    expect("commits after a batch that Hudi knows", hudi.commits(table), commits)
    look("after that batch", "2", "^$")

    for row in range(10, 16):
        if commits[-1] in hudi.commits(table):
            hudi.write(table.using(TIDY), [row])
            sentinel.run("run", table, "--state", folder / "state.db", "--depth", "timeline")
    look("after another writer's commits", "2", "^info: .* has been archived")

    shutil.rmtree(folder / "job")
    consume()
    look("after Hudi took the batch again", "0", "^warning: .* fell from 2 to 0")


def run(lab: Session) -> None:
    """Follow a table of each type, and a stream."""
    for shape, options in (("cow", {}), ("mor", MERGE_ON_READ)):
        lab.case("gates", shape, partial(_follow, lab, shape, options))
    lab.cases("gates", [stream])
