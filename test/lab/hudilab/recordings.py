"""Record what the real job changes in bundled tables, so that Go tests can replay it without a JVM."""

import posixpath
import subprocess
import sys
import time

from hudilab import archive, bucket, toolchain
from hudilab.table import Table

RELEASE = "1.1.1"  # which wrote these tables
TABLES = toolchain.REPOSITORY / "internal" / "fixture" / "tables"
TARGET = toolchain.REPOSITORY / "internal" / "repair" / "repairtest" / "recordings"

JOBS = {
    "rollback": "crashed-writer",
    "clean": "cleaner-behind",
    "rebuild-metadata": "sound",
    "compact": "pending-plans-v9",
}


def record(operation: str, fixture: str) -> None:
    """Run one job, and keep the files that it wrote and the names of those that it deleted."""
    table, before = Table(fixture), archive.unpack(TABLES / f"{fixture}.tar.gz")
    table.load(before)
    # Only the crashed table has a heartbeat, and it is named after the failed write.
    instants = ",".join(map(posixpath.basename, table.files(".hoodie/.heartbeat/")))
    plans = (name for name in before if name.endswith(".compaction.requested") and "/metadata/" not in name)
    instants = instants or ",".join(posixpath.basename(name).partition(".")[0] for name in plans)
    subprocess.run(
        [
            *(toolchain.SPARK_HOME / "bin" / "spark-submit", "--jars", toolchain.bundle(RELEASE)),
            toolchain.REPOSITORY / "statemachine" / "hudi_repair.py",
            *("--operation", operation, "--table-path", table.uri, "--instants", instants),
            *("--min-idle-seconds", "0", "--writer-timezone", "UTC", "--retention", "commits=2"),
        ],
        check=True,
    )
    after = table.contents()
    changes = {name: file for name, file in after.items() if before.get(name, [None])[0] != file.content}
    deleted = "".join(f"{name}\n" for name in sorted(before.keys() - after))
    changes["deleted.txt"] = bucket.Object(deleted.encode(), time.time())
    archive.pack(changes, TARGET / f"{operation}.tar.gz")


if __name__ == "__main__":
    toolchain.prepare([RELEASE])
    bucket.start()
    for name in sys.argv[1:] or JOBS:
        record(name, JOBS[name])
