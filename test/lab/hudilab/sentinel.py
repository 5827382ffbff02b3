"""The hudi-sentinel binary, as a user runs it."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hudilab import toolchain
from hudilab.table import Table

BINARY = toolchain.REPOSITORY / "bin" / "hudi-sentinel"
SPARK_SUBMIT = toolchain.SPARK_HOME / "bin" / "spark-submit"

# The lab cannot wait four hours to call a writer dead.
IDLE_SECONDS = 9
SOON_IDLE = ("--inflight-timeout-hours", str(IDLE_SECONDS / 3600))

Report = dict[str, Any]


def run(command: str, table: Table, *flags: str | Path) -> str:
    """Run a command that reads the table."""
    return call(command, table.location, "--endpoint-url", f"http://{toolchain.S3_ADDRESS}", *flags)


def call(command: str, *flags: str | Path) -> str:
    """Run a command, and return its output whatever its verdict."""
    arguments = [str(BINARY), command, "--format", "json", *map(str, flags)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    with (toolchain.WORK / "commands.log").open("a") as log:
        log.write(f"$ {' '.join(arguments)}\n{done.stderr}exit {done.returncode}\n")
    if done.returncode == 2 or (done.returncode and not done.stdout):
        raise AssertionError(f"{command} exited {done.returncode}: {done.stderr[-1000:]}")
    return done.stdout


def audit(table: Table, *flags: str) -> Report:
    """Return a full audit's report."""
    return dict(json.loads(run("audit", table, *flags)))


def verify(table: Table, *flags: str) -> Report:
    """Return the report of a full audit that reads all contents."""
    return dict(json.loads(run("verify", table, *flags)))


def files(table: Table, kind: str, *flags: str) -> set[str]:
    """Return the files that a full audit puts in one class."""
    lines = map(json.loads, run("audit", table, "--list-files", *flags).splitlines())
    return {line["path"] for line in lines if line["class"] == kind}


def repair(table: Table, release: str, flags: Sequence[str], spark_submit: Path = SPARK_SUBMIT) -> Report:
    """Guard, run the Spark job, verify, and return the outcome."""
    engine = ("--spark-submit", spark_submit, "--hudi-bundle", toolchain.bundle(release))
    return dict(json.loads(run("repair", table, "--apply", *engine, *SOON_IDLE, *flags)))


def alarms(report: Report) -> dict[str, str]:
    """Return the summary of each finding that would reach a person, by its code."""
    found = {f["code"]: f["summary"] for f in report["findings"] if f["severity"] != "info"}
    return found | ({"unknown": report["failure"]["message"]} if report["failure"] else {})
