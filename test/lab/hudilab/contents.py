"""Damage real files and repeat real keys, and compare `verify` with what Spark then reads."""

import random
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from hudilab import sentinel
from hudilab.hudi import NO_CLEAN, Hudi
from hudilab.session import SHAPES, Session, expect
from hudilab.table import Table

ROWS, DAMAGES, META_COLUMNS = 30_000, 24, 5

# Hudi's own default, which puts 400 KB in every footer.
FULL_BLOOM_FILTER = {"hoodie.index.bloom.num_entries": "60000"}
# An index that has forgotten every key, so that an upsert adds its rows in new file groups.
BLIND = {"hoodie.index.type": "INMEMORY", "hoodie.parquet.small.file.limit": "0"}
CODECS = {"0.15.0": "gzip", "1.0.2": "zstd", "1.1.1": "snappy", "1.2.0": "gzip"}


def _write(hudi: Hudi, table: Table, ids: str, operation: str = "upsert", deleted: bool = False) -> None:
    """Write the rows of a Spark SQL relation that has a column `id`."""
    rows = hudi.spark.sql(
        f"select id, if(id % 2 = 0, 'lima', 'oslo') as city, {time.time_ns()}L as version, "
        "concat('kind-', id % 11) as kind, if(id % 5 = 0, null, md5(string(id))) as note, "
        f"array(id, id % 3) as tags, id / 7 as price, {deleted} as _hoodie_is_deleted from {ids}"
    )
    writer = rows.write.format("hudi").options(**table.options)
    writer.option("hoodie.datasource.write.operation", operation).mode("append").save(table.uri)


def _digest(hudi: Hudi, table: Table) -> object:
    """Read every value, with the pages' checksums checked. None means that Spark failed."""
    try:
        reader = hudi.spark.read.format("hudi").option("parquet.page.verify-checksum.enabled", "true")
        return reader.load(table.uri).selectExpr("count(*)", "sum(hash(*))").collect()
    except (Py4JJavaError, PySparkException):
        return None


def _flip(content: bytearray, rng: random.Random, start: int, end: int) -> None:
    content[rng.randrange(start, end)] ^= 1 << rng.randrange(8)


def _overwrite(
    content: bytearray, rng: random.Random, start: int, end: int, fill: Callable[[int], bytes]
) -> None:
    at = rng.randrange(start, end)
    length = min(rng.choice([4, 64, 4096, len(content)]), len(content) - at)
    content[at : at + length] = fill(length)


def _damaged(file: str, sound: bytes, rng: random.Random) -> tuple[str, bytes]:
    """Change a file and keep its size. Small parts that steer a reader are hit as often as the rows."""
    size = len(sound)
    if file.endswith(".parquet"):
        footer = size - 8 - int.from_bytes(sound[-8:-4], "little")
        parts = {"pages": (4, footer), "first header": (4, 24), "footer": (footer, footer + 2000)}
    else:
        parts = {"records": (0, size), "header": (0, min(size, 1200)), "frame": (0, 30)}
    part, (start, end) = rng.choice(sorted({**parts, "end": (size - 12, size)}.items()))
    content, way = bytearray(sound), rng.choice(["a bit", "a bit", "zeros", "garbage"])
    if way == "a bit":
        _flip(content, rng, start, end)
    else:
        _overwrite(content, rng, start, end, bytes if way == "zeros" else rng.randbytes)
    return f"{way} in the {part} of {file}", bytes(content)


def _only_renames(sound: bytes, damaged: bytes) -> bool:
    """Tell whether a log differs only by a legal name in its schema, which nothing in it can betray."""
    name = re.compile(rb'"name":"[A-Za-z_]\w*"')
    return name.sub(b"", sound) == name.sub(b"", damaged)


def _corrupt(table: Table) -> list[str]:
    report = sentinel.verify(table)
    expect("alarms", set(sentinel.alarms(report)) - {"corrupt-file"}, set())
    return [path for f in report["findings"] if f["code"] == "corrupt-file" for path in f["paths"]]


def damage(lab: Session, name: str, shape: str) -> dict[str, int]:
    """Whenever Spark fails on a damaged file, verify names it, unless a column was renamed, and no other."""
    hudi, rng = lab.hudi, random.Random(f"{lab.seed}/{lab.release}/{name}")
    codec = {"hoodie.parquet.compression.codec": CODECS[lab.release]}
    table = Table.new(lab.name(name), {**SHAPES[shape], **NO_CLEAN, **FULL_BLOOM_FILTER, **codec})
    _write(hudi, table, f"range({ROWS})")
    _write(hudi, table, f"range(0, {ROWS}, 15)")
    _write(hudi, table, f"range(0, {ROWS}, 101)", "delete")
    rows, live, counts = _digest(hudi, table), sorted(sentinel.files(table, "live")), Counter[str]()
    expect("Spark reads the sound table", rows is not None, True)
    for _ in range(DAMAGES):
        file = rng.choice(live)
        sound = table.read(file)
        what, content = _damaged(file, sound, rng)
        if content == sound:
            continue
        table.put(file, content)
        read, named = _digest(hudi, table), _corrupt(table)
        must_name = read is None and not (".log." in file and _only_renames(sound, content))
        expect(f"the corrupt files after {what}", named, [file] if must_name or named else [])
        outcome = "failed Spark" if read is None else "read the same" if read == rows else "read wrongly"
        counts[f"{'named' if named else 'unseen'} that {outcome}"] += 1
        table.put(file, sound)
    expect("the corrupt files at the end", _corrupt(table), [])
    return dict(counts)


def _surplus(hudi: Hudi, table: Table, *by: str) -> int:
    keys = hudi.spark.read.format("hudi").load(table.uri).groupBy("_hoodie_record_key", *by).count()
    return int(keys.selectExpr("coalesce(sum(count - 1), 0)").collect()[0][0])


def _found(table: Table, *flags: str) -> int:
    report = sentinel.verify(table, *flags)
    expect("keys were compared", report["verified"]["keys"] > 0, True)
    return sum(f["count"] for f in report["findings"] if f["code"] == "duplicate-keys")


def duplicates(lab: Session, name: str, shape: str) -> dict[str, int]:
    """Expect Spark's count after every write, and none after the cure."""
    hudi, counts = lab.hudi, Counter[str]()
    table = Table.new(lab.name(name), {**SHAPES[shape], **NO_CLEAN})
    asked: list[str] = []

    def compare(when: str, some: bool) -> None:
        surplus = _surplus(hudi, table, "_hoodie_partition_path")
        expect(f"surplus rows {when}", (_found(table, *asked), surplus > 0), (surplus, some))
        counts.update({"counts": 1, "surplus rows": surplus})

    _write(hudi, table, "range(1000)")
    _write(hudi, table, "range(0, 30)", deleted=True)
    _write(hudi, table.using(BLIND), "range(0, 20)")
    compare("after deleted keys came back in other groups", False)
    _write(hudi, table.using(BLIND), "range(900, 1100)")
    compare("after an upsert that missed its rows", True)
    expect("an ordinary audit's alarms", list(sentinel.alarms(sentinel.audit(table))), ["duplicate-keys"])
    _write(hudi, table, "range(880, 940)")
    _write(hudi, table, "range(930, 960)", "delete")
    compare("after an update and a delete", True)

    _write(hudi, table, "(select id div 3 + 2000 as id from range(30))", "bulk_insert")
    expect("alarms after a bulk insert", sentinel.alarms(sentinel.verify(table)), {})
    asked += ["--unique-keys", "partition"]
    compare("after a bulk insert of triples", True)
    _write(hudi, table, "range(2000, 2004)")
    compare("after an update of triples", True)
    _write(hudi, table, "range(2003, 2006)", "delete")
    compare("after a delete of triples", True)
    if table.merge_on_read:
        hudi.compact(table, hudi.schedule(table, "Compaction"))
        compare("after a compaction", True)

    rows = hudi.spark.read.format("hudi").load(table.uri).dropDuplicates(["id"])
    rows = rows.drop(*rows.columns[:META_COLUMNS]).localCheckpoint()
    writer = rows.write.format("hudi").options(**table.options)
    writer.option("hoodie.datasource.write.operation", "insert_overwrite").mode("append").save(table.uri)
    compare("after the cure", False)
    return dict(counts)


def moved_rows(lab: Session, name: str) -> None:
    """Move rows as a global index does: by a delete in one partition's log, and an insert in another."""
    hudi = lab.hudi
    table = Table.new(lab.name(name), {**SHAPES["mor-metadata"], "hoodie.index.type": "GLOBAL_SIMPLE"})

    def send(to: Table, city: str, count: int) -> None:
        rows = hudi.spark.sql(
            f"select id, '{city}' as city, {time.time_ns()}L as version from range({count})"
        )
        rows.write.format("hudi").options(**to.options).mode("append").save(to.uri)

    for city, count in (("lima", 10), ("oslo", 6), ("lima", 3)):
        send(table, city, count)
    expect("surplus rows", (_found(table, "--unique-keys", "global"), _surplus(hudi, table)), (0, 0))
    send(table.using({"hoodie.index.type": "SIMPLE"}), "rome", 4)
    expect("within partitions", _found(table), 0)
    expect("across partitions", (_found(table, "--unique-keys", "global"), _surplus(hudi, table)), (4, 4))


def run(lab: Session) -> None:
    """Try both table types."""
    for shape in ("cow", "mor"):
        for check in (damage, duplicates):
            name = f"{check.__name__}-{shape}"
            lab.case("contents", name, partial(check, lab, name, shape))
    lab.cases("contents", [moved_rows])
