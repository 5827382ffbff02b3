"""Compare the files that the audit calls cleanable with those that Hudi's cleaner deletes."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from hudilab import archive, sentinel, toolchain
from hudilab.hudi import CLUSTER_OSLO, COMPLETING, NO_CLEAN, Hudi
from hudilab.session import SHAPES, SNAPSHOTS, Session, expect
from hudilab.table import Options, Table

LIMA, OSLO, BOTH = [0, 2], [1, 3], [0, 1, 2, 3]
BACKDATED_HOURS = 3

# Each flag of the audit, with Hudi's policy, the key of its number, and the numbers to try.
POLICIES = {
    "retain-commits": ("KEEP_LATEST_COMMITS", "hoodie.cleaner.commits.retained", (1, 2, 4, 7, 11)),
    "retain-hours": ("KEEP_LATEST_BY_HOURS", "hoodie.cleaner.hours.retained", (1, 5)),
    "max-retained-versions": ("KEEP_LATEST_FILE_VERSIONS", "hoodie.cleaner.fileversions.retained", (1, 2, 3)),
}

# Nothing may remove the failed writes that the histories hold.
KEEP_FAILED = {"hoodie.cleaner.policy.failed.writes": "NEVER"}


def _retaining(flag: str, number: int) -> Options:
    policy, key, _ = POLICIES[flag]
    return {"hoodie.cleaner.policy": policy, key: str(number), "hoodie.cleaner.incremental.mode": "false"}


def _new_slices(hudi: Hudi, table: Table, *batches: list[int]) -> None:
    for ids in batches:
        hudi.write(table, ids)
        if table.merge_on_read:
            hudi.compact(table, hudi.schedule(table, "Compaction"))


def _old_history(hudi: Hudi, table: Table) -> None:
    hudi.write(table, range(8))
    _new_slices(hudi, table, BOTH, LIMA)
    hudi.write(table, OSLO, "insert_overwrite")
    _new_slices(hudi, table, BOTH)


def _plain(hudi: Hudi, table: Table) -> None:
    hudi.write(table, LIMA)


def _savepoints(hudi: Hudi, table: Table) -> None:
    commits = hudi.commits(table)
    for instant in (commits[1], commits[-3]):
        hudi.call(table, "savepoint", instant, "lab", "")
    _new_slices(hudi, table, BOTH)


def _pending_compaction(hudi: Hudi, table: Table) -> None:
    hudi.write(table, LIMA)
    hudi.schedule(table, "Compaction")
    hudi.write(table, BOTH)
    hudi.write(table, LIMA)


def _pending_clustering(hudi: Hudi, table: Table) -> None:
    hudi.schedule(table.using(CLUSTER_OSLO), "Clustering")
    for _ in range(2):
        hudi.write(table, LIMA)


def _clustered(hudi: Hudi, table: Table) -> None:
    hudi.cluster(table, hudi.schedule(table, "Clustering"))
    _new_slices(hudi, table, LIMA)
    hudi.write(table, BOTH)


def _failed_write(hudi: Hudi, table: Table) -> None:
    hudi.abandon(table, lambda aside: hudi.write(aside, OSLO), COMPLETING)
    for _ in range(2):
        hudi.write(table, LIMA)


def _cleaned_before(hudi: Hudi, table: Table) -> None:
    hudi.call(table.using(_retaining("retain-commits", 4)), "clean")
    _new_slices(hudi, table, OSLO)


ENDINGS: dict[str, Callable[[Hudi, Table], None]] = {
    "plain": _plain,
    "savepoints": _savepoints,
    "pending-compaction": _pending_compaction,
    "pending-clustering": _pending_clustering,
    "clustered": _clustered,
    "failed-write": _failed_write,
    "cleaned-before": _cleaned_before,
}


def _ask_hudi(hudi: Hudi, table: Table) -> dict[str, list[str]]:
    deleted = {}
    for flag, (_, _, numbers) in POLICIES.items():
        for number in numbers:
            copy = table.copy(f"{table.name}-{flag}-{number}")
            hudi.call(copy.using(_retaining(flag, number)), "clean")
            deleted[f"{flag}={number}"] = sorted(table.data_files() - copy.data_files())
    return deleted


def _record(lab: Session, names: dict[str, tuple[str, str]]) -> None:
    """Build each history, and keep it beside what Hudi deletes from it under each retention."""
    # Hudi retains whole hours, so the older commits are written in a zone further west.
    lab.kill()
    hudi = lab.hudi
    offset = (datetime.now(ZoneInfo(lab.zone)).utcoffset() or timedelta()) - timedelta(hours=BACKDATED_HOURS)
    minutes = int(offset.total_seconds()) // 60
    hudi.set_time_zone(f"GMT{'-' if minutes < 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02}")
    bases = {}
    for shape in sorted({shape for shape, _ in names.values()}):
        bases[shape] = Table.new(lab.name(f"history-{shape}"), {**SHAPES[shape], **NO_CLEAN, **KEEP_FAILED})
        _old_history(hudi, bases[shape])
        bases[shape].age(BACKDATED_HOURS)
    hudi.set_time_zone(lab.zone)
    for base in bases.values():
        _new_slices(hudi, base, BOTH)

    for name, (shape, ending) in names.items():
        table = bases[shape].copy(lab.name(name))
        ENDINGS[ending](hudi, table)
        snapshot = SNAPSHOTS / "cleaner" / lab.release / name
        archive.pack(table.contents(), snapshot.with_suffix(".tar.gz"))
        facts = {
            "at": datetime.now().astimezone().isoformat(),
            "zone": lab.zone,
            "deleted": _ask_hudi(hudi, table),
        }
        snapshot.with_suffix(".json").write_text(json.dumps(facts))


def _compare(lab: Session, name: str) -> dict[str, int]:
    snapshot = SNAPSHOTS / "cleaner" / lab.release / name
    facts = json.loads(snapshot.with_suffix(".json").read_text())
    table = Table(lab.name(name))
    table.load(archive.unpack(snapshot.with_suffix(".tar.gz")))
    differences = {}
    for retention, deleted in facts["deleted"].items():
        ours = sentinel.files(table, "cleanable", f"--{retention}", "--as-of", facts["at"])
        if ours != set(deleted):
            differences[retention] = {"only ours": ours - set(deleted), "only Hudi's": set(deleted) - ours}
    expect("differences", differences, {})
    return {"cleans": len(facts["deleted"]), "files deleted": sum(map(len, facts["deleted"].values()))}


def run(lab: Session) -> None:
    """Try every retention on every history. Hudi's answers are archived for a second run."""
    odd = toolchain.RELEASES.index(lab.release) % 2
    names = {
        f"{ending}-{shape}": (shape, ending)
        for shape in (("cow-metadata", "mor") if odd else ("cow", "mor-metadata"))
        for ending in ENDINGS
        if (ending != "pending-compaction" or "mor" in shape) and lab.wants("cleaner", f"{ending}-{shape}")
    }
    folder = SNAPSHOTS / "cleaner" / lab.release
    missing = {name: case for name, case in names.items() if not (folder / f"{name}.json").exists()}
    if missing:
        _record(lab, missing)
    for name in names:
        lab.case("cleaner", name, partial(_compare, lab, name))
