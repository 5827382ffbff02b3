"""Repair beside writers that are not dead."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hudilab import sentinel
from hudilab.hudi import COMPLETING_METADATA, HEARTBEATS, HeldWriter, completing
from hudilab.job import HASTY_LOCK, SHARED_LOCK
from hudilab.session import Session, expect, expect_match
from hudilab.table import Table


def _pause_a_writer(lab: Session, table: Table) -> tuple[HeldWriter, str]:
    writer = lab.hudi.hold(table, lambda: lab.hudi.write(table, range(4, 12)), COMPLETING_METADATA)
    time.sleep(sentinel.IDLE_SECONDS + 1)
    return writer, lab.hudi.pending(table)[0][0]


def _expect_whole(lab: Session, table: Table, keys: int) -> None:
    expect("keys", [row[0] for row in lab.hudi.rows(table)], list(range(keys)))
    expect("findings", sentinel.alarms(sentinel.audit(table, *sentinel.SOON_IDLE)), {})


def slow_writer(lab: Session, name: str) -> None:
    """Leave alone a writer whose heartbeat is its only sign of life."""
    beating = {**HEARTBEATS, "hoodie.client.heartbeat.interval_in_ms": "1000"}
    beating["hoodie.client.heartbeat.tolerable.misses"] = "600"
    table = lab.table(name, "cow-metadata").using(beating)
    writer, instant = _pause_a_writer(lab, table)
    report = sentinel.audit(table, *sentinel.SOON_IDLE)
    expect("verdicts", [p["verdict"] for p in report["pending"]], ["active"])
    expect("repair", lab.repair(table)["outcome"], "nothing-to-do")
    expect("repair by name", lab.repair(table, "--instant", instant)["outcome"], "refused")
    idle = ("--min-idle-seconds", str(sentinel.IDLE_SECONDS))
    expect_match("job", lab.job(table, "rollback", "--instants", instant, *idle), "^refused: .*heartbeat")
    writer.finish()
    _expect_whole(lab, table, keys=12)


def commit_before_the_job(lab: Session, name: str) -> None:
    """Keep a write that passes the guard as abandoned, and completes while Spark starts."""
    table = lab.table(name, "mor-metadata")
    writer, _ = _pause_a_writer(lab, table)
    outcome = lab.repair(table, before_job=writer.finish)
    expect("repair", (outcome["outcome"], outcome["refusal"]), ("refused", "job-refused"))
    expect_match("reason", outcome["reason"], "has completed")
    _expect_whole(lab, table, keys=12)


def writer_wakes_afterwards(lab: Session, name: str) -> dict[str, int]:
    """Roll back a silent writer that then goes on: its commit must fail, and lose no older row."""
    table = lab.table(name, "cow-metadata")
    rows = lab.hudi.rows(table)
    writer, instant = _pause_a_writer(lab, table)
    # A job in this JVM would be held together with the writer.
    outcome = sentinel.repair(table, lab.release, ("--writer-timezone", lab.zone))
    expect(f"repair ({outcome['reason']})", outcome["outcome"], "repaired")
    with suppress(Exception):
        writer.finish()
    expect("its commit completed", instant in lab.hudi.commits(table), False)
    drift = "metadata-drift" in sentinel.alarms(sentinel.audit(table))
    expect("drift, as Hudi sees it", drift, bool(lab.hudi.metadata_mismatches(table)))
    if drift:
        expect("rebuild", lab.repair(table, "--operation", "rebuild-metadata")["outcome"], "repaired")
    expect("rows", lab.hudi.rows(table), rows)
    lab.carry_on(table, rows)
    return {"late writers that left the metadata table wrong": int(drift)}


def job_waits_for_the_lock(lab: Session, name: str) -> None:
    """Keep a write whose owner holds the shared lock and is about to complete it."""
    lock = {
        **SHARED_LOCK,
        "hoodie.write.lock.wait_time_ms_between_retry": "200",
        "hoodie.write.lock.client.wait_time_ms_between_retry": "200",
        "hoodie.write.lock.client.num_retries": "600",
    }
    table = lab.table(name, "cow-metadata").using(lock)
    writer = lab.hudi.hold(table, lambda: lab.hudi.write(table, range(4, 12)), completing("commit"))
    flags = ("--instants", lab.hudi.pending(table)[0][0], "--hoodie-properties", json.dumps(lock))
    with ThreadPoolExecutor() as pool:
        job = pool.submit(lab.job, table, "rollback", *flags)
        time.sleep(sentinel.IDLE_SECONDS)
        waited = not job.done()
        writer.finish()
    expect_match("job", job.result(), "^refused: .*has completed")
    expect("the job waited", waited, True)
    _expect_whole(lab, table, keys=12)


def lock_taken_during_a_clean(lab: Session, name: str) -> None:
    """Wait for a lock that a writer takes after the clean began, however few retries are set."""
    table = lab.table(name, "cow-metadata")
    rows, outcomes = lab.hudi.rows(table), list[str]()
    flags = ("--retention", "commits=1", "--hoodie-properties", json.dumps(HASTY_LOCK))
    job = lab.hudi.hold(table, lambda: outcomes.append(lab.job(table, "clean", *flags)), "^delete lima/")
    table.put(".hoodie/lock", b"a writer's")
    with ThreadPoolExecutor() as pool:
        finished = pool.submit(job.finish)
        time.sleep(sentinel.IDLE_SECONDS)
        state = (finished.done(), list(table.files(".hoodie/lock")))
        table.delete(".hoodie/lock")
    expect("the job has ended, and the lock", state, (False, [".hoodie/lock"]))
    expect("outcome", outcomes, ["done: the cleaner deleted 2 files"])
    lab.carry_on(table, rows)


def run(lab: Session) -> None:
    """Run every case."""
    lab.cases("races", (slow_writer, commit_before_the_job, writer_wakes_afterwards))
    lab.cases("races", (job_waits_for_the_lock, lock_taken_during_a_clean))
