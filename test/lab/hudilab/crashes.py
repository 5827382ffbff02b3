"""Kill real writers at seeded points, then audit, repair, and let Hudi carry on."""

import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from hudilab import archive, sentinel, toolchain
from hudilab.hudi import COMPLETING, ENTERING_METADATA, HEARTBEATS, KEEP_ONE, Hudi
from hudilab.session import SNAPSHOTS, Session, expect
from hudilab.table import Table

# Each held writer keeps a timeline server and its threads.
HELD_AT_ONCE = 30

# By then a heartbeat has expired, and a clean that never started has stalled.
STALE_SECONDS = 180


@dataclass(frozen=True)
class Crash:
    """One operation to kill on one shape of table."""

    operation: str
    shape: str

    @property
    def name(self) -> str:
        """The start of its cases' names."""
        return f"{self.operation}-{self.shape}"


@dataclass(frozen=True)
class Victim:
    """A writer that waits to be killed, and the rows that its table must keep."""

    case: str
    crash: Crash
    table: Table
    rows: list[tuple[int, str, int]]
    step: str


def crashes(release: str) -> list[Crash]:
    """Cover writes and rollbacks on every shape, and spread the rest over the releases."""
    every = [f"{kind}{index}" for kind in ("cow", "mor") for index in ("", "-metadata")]
    rest = [(op, kind) for op in ("overwrite", "clustering", "clean") for kind in ("cow", "mor")]
    rest.append(("compaction", "mor"))
    turn = toolchain.RELEASES.index(release)
    return [Crash(op, shape) for op in ("upsert", "rollback") for shape in every] + [
        Crash(op, kind + ("-metadata" if (n + turn) % 2 else "")) for n, (op, kind) in enumerate(rest)
    ]


def _upsert(hudi: Hudi, table: Table) -> None:
    hudi.write(table, range(4, 12))


def _prepare(hudi: Hudi, table: Table, crash: Crash, rng: random.Random) -> Callable[[Table], object]:
    """Bring the table to where the operation starts, and return the operation."""
    match crash.operation:
        case "upsert":
            settings = rng.choice([{}, HEARTBEATS])
            return lambda t: _upsert(hudi, t.using(settings))
        case "overwrite":
            return lambda t: hudi.write(t, [1, 3], "insert_overwrite")
        case "compaction":
            return lambda t: hudi.compact(t, hudi.schedule(t, "Compaction"))
        case "clustering":
            return lambda t: hudi.cluster(t, hudi.schedule(t, "Clustering"))
        case "clean":
            if table.merge_on_read:
                hudi.compact(table, hudi.schedule(table, "Compaction"))
                hudi.write(table, range(8))
            return lambda t: hudi.call(t.using(KEEP_ONE), "clean")
        case _:
            points = [COMPLETING, *([ENTERING_METADATA] if table.indexes() else [])]
            hudi.abandon(table, partial(_upsert, hudi), rng.choice(points))
            failed = hudi.pending(table)[0][0]
            return lambda t: hudi.call(t, "rollback", failed)


def _hold(lab: Session, crash: Crash) -> list[Victim]:
    """Rehearse the operation once, and hold it at a different step on each of several copies."""
    cases = {n: f"{crash.name}-{n + 1}" for n in range(lab.kills)}
    cases = {n: case for n, case in cases.items() if lab.wants("crashes", case)}
    if not cases:
        return []
    hudi, table = lab.hudi, lab.table(crash.name, crash.shape)
    rng = random.Random(f"{lab.seed}/{lab.release}/{crash.name}")
    operation = _prepare(hudi, table, crash, rng)
    rows, start = hudi.rows(table), table.contents()
    steps = hudi.steps(table, partial(operation, table))
    # Any step will do that follows the operation's first instant file and does not follow its last.
    marks = [n for n, step in enumerate(steps) if _changes_timeline(step)]
    points = list(range(marks[0] + 1, marks[-1] + 1))
    rng.shuffle(points)
    victims = []
    for case, point in ((cases[n], point) for n, point in enumerate(points) if n in cases):
        copy = replace(table, name=lab.name(case))
        copy.load(start)
        pattern = _likeness(steps[point])
        # The timeline server batches markers by the clock, so only its first batch is sure to come.
        count = 1 if "/MARKERS" in pattern else sum(bool(re.search(pattern, s)) for s in steps[: point + 1])
        held = hudi.hold(copy, partial(operation, copy), pattern, count)
        victims.append(Victim(case, crash, copy, rows, held.step))
    return victims


def _likeness(step: str) -> str:
    """Match the same step of another run, which has other times and file ids."""
    parts = re.split(r"[0-9a-f]{8}-[-0-9a-f]{27}|[0-9]+", step)
    return f"^{'[-0-9a-f]+'.join(map(re.escape, parts))}$"


def _changes_timeline(step: str) -> bool:
    verb, name = step.split(" ", 1)
    return verb != "delete" and name.removeprefix(".hoodie/").removeprefix("timeline/")[0].isdigit()


def _verdicts(crash: Crash, pending: list[tuple[str, str, str]]) -> dict[str, str]:
    """Judge each pending instant from what was killed, independently of the audit."""
    verdicts = {}
    for instant, action, state in pending:
        if crash.operation in ("compaction", "clustering", "clean"):
            verdicts[instant] = "scheduled" if state == "REQUESTED" else "stalled"
        else:
            verdicts[instant] = "stalled" if action == "rollback" else "abandoned"
    return verdicts


def _judge(lab: Session, victim: Victim, killed: float) -> dict[str, int]:
    hudi, crash, table = lab.hudi, victim.crash, victim.table
    print(f"     killed before: {victim.step}", flush=True)
    version, indexes, commits = (
        table.properties()["hoodie.table.version"],
        table.indexes(),
        hudi.commits(table),
    )
    verdicts = _verdicts(crash, hudi.pending(table))
    if victim.case == f"{crash.name}-1":
        snapshot = SNAPSHOTS / "crashes" / lab.release / crash.name
        archive.pack(table.contents(), snapshot.with_suffix(".tar.gz"))
        facts = {"step": victim.step, "killed": killed, "verdicts": verdicts}
        snapshot.with_suffix(".json").write_text(json.dumps(facts))
    if time.time() - killed < STALE_SECONDS:
        table.age(STALE_SECONDS / 3600)

    report = sentinel.audit(table, *sentinel.SOON_IDLE)
    expect("verdicts", {p["instant"]: p["verdict"] for p in report["pending"]}, verdicts)
    abandoned = {t for t, verdict in verdicts.items() if verdict == "abandoned"}
    expect("safe to roll back", {p["instant"] for p in report["pending"] if p["rollback_safe"]}, abandoned)
    causes = {f.get("caused_by", f["code"]) for f in report["findings"] if f["severity"] != "info"}
    expect("other causes", causes - {"abandoned-write", "service-stalled", "rollback-stalled"}, set())

    repaired = _mend(lab, table, crash, report)
    expect("pending after the repair", hudi.pending(table), [])
    expect("rows after the repair", hudi.rows(table), victim.rows)
    expect("commits lost", set(commits) - set(hudi.commits(table)), set())
    expect("table version", table.properties()["hoodie.table.version"], version)
    expect("indexes", table.indexes(), indexes)
    lab.carry_on(table, victim.rows)
    return {"repairs by the job": repaired}


def _mend(lab: Session, table: Table, crash: Crash, report: sentinel.Report) -> int:
    """Do what the finding asks for, and count the Spark jobs that repaired."""
    if crash.operation in ("compaction", "clustering"):
        before = table.contents()
        expect("repair of a plan", lab.repair(table)["outcome"], "nothing-to-do")
        expect("table untouched", table.contents() == before, True)
        resume = lab.hudi.compact if crash.operation == "compaction" else lab.hudi.cluster
        resume(table, report["pending"][0]["instant"])
        return 0
    if crash.operation == "clean":
        flags = ["--operation", "clean", "--max-retained-versions", "1"]
        flags += ["--max-clean-interval-hours", str(STALE_SECONDS / 3600)]
    elif report["abandoned_instants"]:
        flags = []
    else:
        flags = ["--instant", report["pending"][0]["target"]]
    outcome = lab.repair(table, *flags)
    expect(f"repair ({outcome['reason']})", outcome["outcome"], "repaired")
    return 1


def run(lab: Session) -> None:
    """Hold many writers in one JVM, kill that, and judge their tables in the next."""
    victims: list[Victim] = []
    chosen = crashes(lab.release)
    for crash in chosen:
        victims += _hold(lab, crash)
        if victims and (len(victims) >= HELD_AT_ONCE or crash == chosen[-1]):
            lab.kill()
            killed = time.time()
            for victim in victims:
                lab.case("crashes", victim.case, partial(_judge, lab, victim, killed))
            victims = []
