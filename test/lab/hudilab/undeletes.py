"""Delete files beside Hudi's own deletions, undelete, and let Hudi read the table and carry on."""

import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from hudilab import bucket, sentinel, toolchain
from hudilab.hudi import COMPLETING, KEEP_ONE, NO_CLEAN
from hudilab.session import SHAPES, Session, expect
from hudilab.table import Table

# Has a writer clean and archive within a few commits.
BRISK = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "3",
    "hoodie.keep.max.commits": "4",
    "hoodie.commits.archival.batch": "1",
    "hoodie.metadata.compact.max.delta.commits": "3",
}

COMPLETED = re.compile(r"\.hoodie/(timeline/)?[\d_]+\.(delta|replace)?commit$")
ARCHIVED = re.compile(r"\.hoodie/(archived/\.commits_|timeline/history/.*\.parquet$)")

# What no reader or writer needs again.
SCRAPS = re.compile(r"/\.(temp|aux|heartbeat)/|/history/(manifest_\d+|\d+_\d+_\d\.parquet)$")


def _undelete(table: Table, *flags: str) -> sentinel.Report:
    # The last writes leave their old versions on purpose, for a clean beside a loss.
    settings = ("--state", str(toolchain.WORK / "undelete.db"), "--max-bloat-percent", "100")
    return dict(json.loads(sentinel.run("undelete", table, *settings, *flags)))


class Stored(NamedTuple):
    """A file's checksum, and when it was stored."""

    tag: str
    modified: object


def _versions(table: Table) -> list[dict[str, Any]]:
    pages = bucket.client().get_paginator("list_object_versions")
    found = pages.paginate(Bucket=bucket.NAME, Prefix=f"{table.name}/")
    return [v for page in found for v in page.get("Versions", ()) if not v["Key"].endswith("/")]


def _snapshot(table: Table) -> dict[str, Stored]:
    current = (version for version in _versions(table) if version["IsLatest"])
    return {v["Key"].removeprefix(f"{table.name}/"): Stored(v["ETag"], v["LastModified"]) for v in current}


def _grow(lab: Session, shape: str) -> Table:
    """Leave versions of files that Hudi rolled back, replaced, cleaned and archived."""
    hudi, table = lab.hudi, Table.new(lab.name(f"undeletes-{shape}"), {**SHAPES[shape], **BRISK})
    hudi.write(table, range(8))
    hudi.abandon(table, lambda aside: hudi.write(aside, range(12)), COMPLETING)
    hudi.write(table, range(1, 8, 2), "insert_overwrite")
    for writer in (table, table.using(NO_CLEAN)):
        hudi.write(table, range(4))
        if table.merge_on_read:
            hudi.compact(writer, hudi.schedule(table, "Compaction"))
        else:
            hudi.write(writer, range(2, 6))
    hudi.write(table.using(NO_CLEAN), range(1, 5))
    return table


def _faults(table: Table, chance: random.Random) -> dict[str, Callable[[], object]]:
    files, live = sorted(table.files()), sorted(sentinel.files(table, "live"))
    commits = [name for name in files if COMPLETED.match(name)]
    metadata = [name for name in files if name.startswith(".hoodie/metadata/")]

    def some(names: list[str]) -> list[str]:
        return chance.sample(names, chance.randint(1, len(names)))

    def below(prefix: str) -> None:
        table.delete(*(name for name in files if name.startswith(prefix)))

    def overwrite() -> None:
        garbled, cut = chance.sample(live, 2)
        table.put(garbled, chance.randbytes(len(table.read(garbled))))
        table.put(cut, table.read(cut)[:100])
        table.delete(cut)
        table.put(".hoodie/hoodie.properties", b"")
        if archive := [name for name in files if ARCHIVED.match(name)]:
            table.put(max(archive, key=table.files().__getitem__), b"a stray upload")

    def twice() -> None:
        names = some(live)
        table.delete(*names)
        table.delete(*names)

    faults: dict[str, Callable[[], object]] = {
        "live files, twice": twice,
        "a partition": partial(below, chance.choice(["lima/", "oslo/"])),
        "completed commits": lambda: table.delete(*some(commits)),
        "all of .hoodie": partial(below, ".hoodie/"),
        "everything": partial(below, ""),
        "overwritten files": overwrite,
    }
    if metadata:
        faults["files of the metadata table"] = lambda: table.delete(*some(metadata))
    return dict(chance.sample(list(faults.items()), len(faults)))


def _mend(table: Table, fault: str, before: dict[str, Stored]) -> int:
    """Undelete, expect the very files that were there before, and return how many came back."""
    versions, done = {v["VersionId"] for v in _versions(table)}, _undelete(table, "--apply")
    expect(f"held after {fault}", done["held"], [])
    verdicts = done["forecast"]["status"], done["audit"]["status"], sentinel.alarms(done["audit"])
    expect(f"verdict after {fault}", verdicts, ("HEALTHY", "HEALTHY", {}))
    expect(f"versions destroyed after {fault}", versions - {v["VersionId"] for v in _versions(table)}, set())
    after, copied = _snapshot(table), {f["path"] for f in done["restore"] if f["method"] == "copy"}
    expect(f"revived after {fault}", after.keys() - before.keys(), set())
    absent = {name for name in before.keys() - after.keys() if not SCRAPS.search(name)}
    expect(f"still absent after {fault}", absent, set())
    expect(f"other bytes after {fault}", {n for n in after if after[n].tag != before[n].tag}, set())
    expect(f"other times after {fault}", {n for n in after if after[n] != before[n]}, copied)
    return len(done["restore"])


def _inflict_each(lab: Session, table: Table, chance: random.Random) -> dict[str, int]:
    rows, restored, faults = lab.hudi.rows(table), 0, _faults(table, chance)
    for fault, inflict in faults.items():
        before = _snapshot(table)
        inflict()
        restored += _mend(table, fault, before)
        expect(f"rows after {fault}", lab.hudi.rows(table), rows)
    return {"faults": len(faults), "files brought back": restored}


def _bury(lab: Session, table: Table) -> None:
    """Lose an update, let Hudi write on without it, and find the row in the version that is named."""
    table = table.using(NO_CLEAN)
    lab.hudi.write(table, [2])
    lost = max(table.data_files(), key=table.files().__getitem__)
    content = table.read(lost)
    table.delete(lost)
    lab.hudi.write(table, [0])
    if table.merge_on_read:
        lab.hudi.compact(table, lab.hudi.schedule(table, "Compaction"))
    files, done = table.files(), _undelete(table, "--apply")
    expect("held once buried", [(f["path"], f["rule"]) for f in done["held"]], [(lost, "buried")])
    expect("changed once buried", table.files(), files)
    expect("verdict once buried", "rows-lost" in sentinel.alarms(done["audit"]), True)
    named = {"Bucket": bucket.NAME, "Key": f"{table.name}/{lost}", "VersionId": done["held"][0]["version_id"]}
    expect("the named version holds it", bucket.client().get_object(**named)["Body"].read(), content)


def _undelete_all(lab: Session, shape: str) -> dict[str, int]:
    table, chance = _grow(lab, shape), random.Random(f"{lab.seed} {lab.release} {shape}")
    rows, untouched = lab.hudi.rows(table), _undelete(table)
    expect("the plan for a sound table", untouched["restore"] + untouched["held"], [])
    expect("verdict at first", untouched["forecast"]["status"], "HEALTHY")
    expect("Hudi's own deletions", {"cleaned", "archived"} - untouched["left"].keys(), set())
    counts = Counter(_inflict_each(lab, table, chance))

    # The cleaner runs between the deletion and the undelete.
    lost = chance.choice(sorted(sentinel.files(table, "live")))
    kept, stored = _snapshot(table)[lost], table.data_files()
    table.delete(lost)
    time.sleep(1)
    lab.hudi.call(table.using(KEEP_ONE), "clean")
    expect("Hudi cleaned beside the loss", bool(stored - {lost} - table.data_files()), True)
    restored = _mend(table, "a loss beside a clean", _snapshot(table) | {lost: kept})
    expect("rows after a loss beside a clean", lab.hudi.rows(table), rows)

    lab.carry_on(table, rows)
    done = _undelete(table)
    expect("the plan once Hudi carried on", done["restore"] + done["held"], [])
    if not table.indexes():
        _bury(lab, table)
        counts["buried losses"] = 1
    return counts + Counter({"faults": 1, "files brought back": restored})


def young_table(lab: Session, name: str) -> dict[str, int]:
    """Inflict the same faults on a table that has no history to grow first."""
    return _inflict_each(lab, lab.table(name, "cow-metadata"), random.Random(lab.seed))


def run(lab: Session) -> None:
    """Try both table types, with a metadata table and without."""
    for shape in ("cow", "cow-metadata", "mor", "mor-metadata"):
        lab.case("undeletes", shape, partial(_undelete_all, lab, shape))
    lab.cases("undeletes", [young_table])
