"""What the scenarios of one release share: a JVM, base tables and the record of results."""

import json
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import hudi_repair
from hudilab import sentinel, toolchain
from hudilab.hudi import (
    FILES_INDEX_ONLY,
    KEEP_ONE,
    MERGE_ON_READ,
    NO_CLEAN,
    NO_METADATA,
    UNPARTITIONED,
    VERSION_6,
    Hudi,
)
from hudilab.table import Options, Table

RESULTS = toolchain.WORK / "results"
SNAPSHOTS = toolchain.WORK / "snapshots"

# Each release writes in a zone of its own, while every repair job starts in UTC.
ZONES = {
    "0.15.0": "America/Los_Angeles",
    "1.0.2": "Asia/Kolkata",
    "1.1.1": "UTC",
    "1.2.0": "America/Sao_Paulo",
}

SHAPES: dict[str, Options] = {
    "cow": NO_METADATA,
    "cow-metadata": FILES_INDEX_ONLY,
    "mor": {**MERGE_ON_READ, **NO_METADATA},
    "mor-metadata": {**MERGE_ON_READ, **FILES_INDEX_ONLY},
    "mor-metadata-v6": {**MERGE_ON_READ, **FILES_INDEX_ONLY, **VERSION_6},
    "unpartitioned-v6": {**MERGE_ON_READ, **FILES_INDEX_ONLY, **VERSION_6, **UNPARTITIONED},
}

# Has a writer clean and archive all that it can.
TIDY = {
    **KEEP_ONE,
    "hoodie.clean.automatic": "true",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.commits.archival.batch": "1",
    # The table's archival waits for a compaction of the metadata table.
    "hoodie.metadata.compact.max.delta.commits": "1",
}

# Stands in for spark-submit: it leaves its arguments in a file, and waits for the job's last line.
_RELAY = """#!/bin/sh
printf '%s\\n' "$@" >"$0.part" && mv "$0.part" "$0.arguments"
while [ -e "$0.arguments" ]; do sleep 0.05; done
cat "$0.answer"
"""


@dataclass
class Session:
    """Runs the cases of one Hudi release."""

    release: str
    seed: int
    kills: int
    only: re.Pattern[str]
    _hudi: Hudi | None = None
    _jvm: ExitStack = field(default_factory=ExitStack)
    _bases: dict[str, Table] = field(default_factory=dict)

    @property
    def zone(self) -> str:
        """The writer's time zone."""
        return ZONES[self.release]

    @property
    def hudi(self) -> Hudi:
        """The release's JVM, started on demand."""
        if self._hudi is None:
            self._hudi = self._jvm.enter_context(Hudi(self.release, self.zone))
        return self._hudi

    def kill(self) -> None:
        """End the JVM with SIGKILL."""
        self._jvm.__exit__(*sys.exc_info())
        self._hudi = None

    def name(self, case: str) -> str:
        """Return the name, in the bucket, of a case's table."""
        return f"{self.release}/{case}"

    def table(self, name: str, shape: str) -> Table:
        """Return a new copy of a table of 8 rows and three commits."""
        if shape not in self._bases:
            base = Table.new(self.name(f"base-{shape}"), {**SHAPES[shape], **NO_CLEAN})
            for _ in range(3):
                self.hudi.write(base, range(8))
            self._bases[shape] = base
        return self._bases[shape].copy(self.name(name))

    def wants(self, scenario: str, name: str) -> bool:
        """Tell whether the command line selects a case that has not passed yet."""
        result = RESULTS / scenario / self.release / f"{name}.json"
        passed = result.exists() and not json.loads(result.read_text())["error"]
        return not passed and bool(self.only.search(f"{scenario}/{self.release}/{name}"))

    def case(self, scenario: str, name: str, check: Callable[[], dict[str, int] | None]) -> None:
        """Run one case if it is selected, and record whether it passed and what it counted."""
        if not self.wants(scenario, name):
            return
        started = time.monotonic()
        try:
            counts, error = check() or {}, ""
        except Exception:  # One case's failure must not hide the others.
            counts, error = {}, _shorten(traceback.format_exc())
        verdict = "FAIL" if error else "ok"
        print(f"{verdict:4} {scenario}/{self.release}/{name} {time.monotonic() - started:.0f}s", flush=True)
        print(error, end="", flush=True)
        result = RESULTS / scenario / self.release / f"{name}.json"
        result.parent.mkdir(parents=True, exist_ok=True)
        result.write_text(json.dumps({"error": error, "counts": counts}))

    def cases(
        self, scenario: str, checks: Iterable[Callable[["Session", str], dict[str, int] | None]]
    ) -> None:
        """Run functions as cases, each given its own name."""
        for check in checks:
            name = check.__name__.replace("_", "-")
            self.case(scenario, name, partial(check, self, name))

    def repair(
        self, table: Table, *flags: str, before_job: Callable[[], object] = lambda: None
    ) -> sentinel.Report:
        """Run `hudi-sentinel repair --apply`. Its job runs in this JVM, which saves starting one."""
        relay = toolchain.WORK / "relay"
        relay.write_text(_RELAY)
        relay.chmod(0o755)
        asked = relay.with_suffix(".arguments")
        asked.unlink(missing_ok=True)
        with ThreadPoolExecutor() as pool:
            flags = ("--writer-timezone", self.zone, *flags)
            command = pool.submit(sentinel.repair, table, self.release, flags, relay)
            while not asked.exists() and not command.done():
                time.sleep(0.05)
            try:
                if asked.exists():
                    before_job()
                    outcome, reason = self._run_job(asked.read_text().partition(".py\n")[2].splitlines())
                    relay.with_suffix(".answer").write_text(
                        json.dumps({"outcome": outcome, "reason": reason})
                    )
            finally:
                asked.unlink(missing_ok=True)
        return command.result()

    def job(self, table: Table, operation: str, *flags: str) -> str:
        """Run the Spark job with no guard before it, and return "outcome: reason"."""
        defaults = ("--writer-timezone", self.zone, "--min-idle-seconds", "0")
        return ": ".join(
            self._run_job(["--operation", operation, "--table-path", table.uri, *defaults, *flags])
        )

    def _run_job(self, arguments: list[str]) -> tuple[str, str]:
        hudi = self.hudi
        try:
            return hudi_repair.run(arguments)
        finally:
            hudi.set_time_zone(self.zone)

    def carry_on(self, table: Table, rows: list[tuple[int, str, int]]) -> None:
        """Have Hudi compact, write, clean and archive, and expect these rows and a healthy table."""
        hudi, table = self.hudi, table.using(TIDY)
        if table.indexes():
            expect("metadata mismatches", hudi.metadata_mismatches(table), [])
        files, commits = table.data_files(), hudi.commits(table)
        # Compacting comes first, because an upsert can hide a log that is listed wrongly.
        if table.merge_on_read:
            compaction = hudi.schedule(table, "Compaction")
            if not compaction:
                hudi.write(table.using(NO_CLEAN), [0])
                compaction = hudi.schedule(table, "Compaction")
            hudi.compact(table, compaction)
            expect("Hudi compacted", compaction in hudi.commits(table), True)
        for _ in range(4):
            hudi.write(table, [0])
            if commits[0] not in hudi.commits(table):
                break
        expect("Hudi archived", commits[0] not in hudi.commits(table), True)
        expect("Hudi cleaned", bool(files - table.data_files()), True)
        after = hudi.rows(table)
        expect("rows after Hudi carried on", after[1:], rows[1:])
        expect("the rewritten row is newer", after[0][:2] == rows[0][:2] and after[0] > rows[0], True)
        report = sentinel.audit(table, *sentinel.SOON_IDLE)
        expect("last audit", (report["status"], sentinel.alarms(report)), ("HEALTHY", {}))


def expect(what: str, got: object, want: object) -> None:
    """Fail the case unless the two are equal."""
    if got != want:
        raise AssertionError(f"{what}: got {got}, want {want}")


def expect_match(what: str, got: str, pattern: str) -> None:
    """Fail the case unless the text matches."""
    if not re.search(pattern, got):
        raise AssertionError(f"{what}: got {got!r}, want {pattern!r}")


def _shorten(trace: str) -> str:
    return re.sub(r"((?:\n\tat .*){4})(?:\n\tat .*)+", r"\1", trace)
