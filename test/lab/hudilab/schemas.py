"""Hudi changes a table's schema in every way, and Spark says which columns it can still read.

One table takes all the changes, each to a column of its own. Every value would fit its new type,
where the two types have any in common, since the audit reads none.
"""

import json
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pyspark.sql import DataFrame

from hudilab import archive, sentinel
from hudilab.hudi import NO_CLEAN, NO_METADATA
from hudilab.session import SHAPES, SNAPSHOTS, Session, expect
from hudilab.table import Table

Columns = Mapping[str, str]

VALUES = {
    "boolean": "true",
    "int": "100000",
    "long": "100000L",
    "float": "float(1.5)",
    "double": "1.000000001d",
    "string": "'123'",
    "day": "'2024-03-01'",
    "bytes": "x'313233'",
    "date": "date'2024-03-01'",
    "timestamp": "timestamp'2024-03-01 10:00:00.5'",
    "ntz": "timestamp_ntz'2024-03-01 10:00:00.5'",
    "dec10": "cast(12345678.25 as decimal(10,2))",
    "dec12": "cast(1.25 as decimal(12,2))",
    "dec20": "cast(1.25 as decimal(20,4))",
    "struct": "named_struct('a', 100000, 'b', 'x')",
    "structlong": "named_struct('a', 100000L, 'b', 'x')",
    "structmore": "named_struct('a', 1, 'n', if(id < 0, null, 2), 'b', 'x')",
    "structless": "named_struct('b', 'x')",
    "structswapped": "named_struct('b', 'x', 'a', 1)",
    "ints": "array(100000)",
    "longs": "array(100000L)",
    "intmap": "map('k', 100000)",
    "longmap": "map('k', 100000L)",
}

# Each type, and those that it is changed to.
RETYPES = {
    "boolean": "int string",
    "int": "long float double string dec20 date boolean",
    "long": "int float double string timestamp dec20",
    "float": "double string",
    "double": "float long string dec20",
    "string": "bytes int timestamp dec20 struct",
    "day": "date",
    "bytes": "string int",
    "date": "string timestamp int",
    "timestamp": "long string date",
    "dec10": "dec12 dec20 string double",
    "dec20": "dec10",
    "struct": "structlong structmore structless structswapped string",
    "structlong": "struct",
    "ints": "longs int",
    "longs": "ints",
    "intmap": "longmap",
}

# By default Hudi refuses a change that it knows to be unsafe, or casts the new rows to the old type.
MAY_DROP = {"hoodie.datasource.write.schema.allow.auto.evolution.column.drop": "true"}
UNCHECKED = {**MAY_DROP, "hoodie.internal.write.schema.canonicalize": "false"}
ON_READ = {"hoodie.schema.on.read.enable": "true"}
# Both are on for users. The lab runs without the second, and so would read no batches.
VECTORIZED, WHOLE_STAGE = "spark.sql.parquet.enableVectorizedReader", "spark.sql.codegen.wholeStage"


def optional(kind: str) -> str:
    """Return a value of a type, as an expression that Spark takes for nullable."""
    return f"if(id < 0, null, {VALUES[kind]})"


def write(lab: Session, table: Table, rows: Mapping[int, str], columns: Columns, operation: str) -> None:
    """Write rows, given as the city of each id."""
    listed = ", ".join(f"({key}, '{city}')" for key, city in rows.items())
    values = "".join(f", {value} as {name}" for name, value in columns.items())
    query = f"select id, city, {time.time_ns()}L version{values} from values {listed} t(id, city)"
    frame = lab.hudi.spark.sql(query)
    writer = frame.write.format("hudi").options(**table.options)
    writer.option("hoodie.datasource.write.operation", operation).mode("append").save(table.uri)


def sql(lab: Session, table: Table, options: Mapping[str, str], *statements: str) -> None:
    """Run statements that know the table as `t`."""
    spark, settings = lab.hudi.spark, {**NO_METADATA, **NO_CLEAN, **options}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        for statement in (f"create table t using hudi location '{table.uri}'", *statements):
            spark.sql(statement)
    finally:
        spark.sql("drop table if exists t")
        for key in settings:
            spark.conf.unset(key)


def begin(lab: Session, name: str, shape: str, options: Mapping[str, str], columns: Columns) -> Table:
    """Make a table that has, if it keeps logs, one slice with a log and one without."""
    table = Table.new(lab.name(name), {**SHAPES[shape], **NO_CLEAN, **options})
    write(lab, table, {1: "lima", 2: "lima", 3: "rome"}, columns, "bulk_insert")
    if table.merge_on_read:
        write(lab, table, {2: "lima"}, columns, "upsert")
    return table


def errors(frame: DataFrame, columns: Sequence[str]) -> dict[str, str]:
    """Return the error of each column that Spark fails on. That takes one query if there is none."""
    try:
        rows = frame.selectExpr("id", *(f"cast({column} as string)" for column in columns)).collect()
    except Exception as error:  # Which one depends on the release and the reader.
        if len(columns) == 1 or VECTORIZED in str(error):
            return dict.fromkeys(columns, str(error))
        half = len(columns) // 2
        return errors(frame, columns[:half]) | errors(frame, columns[half:])
    expect("the first rows", sorted(row.id for row in rows)[:3], [1, 2, 3])
    return {}


def load(lab: Session, table: Table, *, vectorized: bool = True) -> DataFrame:
    """Open a table with Spark's default reader, which an earlier read by Hudi may have switched off."""
    lab.hudi.spark.conf.set(VECTORIZED, vectorized)
    options = {key: value for key, value in table.options.items() if key in ON_READ}
    return lab.hudi.spark.read.format("hudi").options(**options, **NO_METADATA).load(table.uri)


def unreadable(lab: Session, table: Table, suspects: Collection[str]) -> tuple[list[str], list[str]]:
    """Return a table's columns, and those that Spark fails on."""
    frame = load(lab, table)
    types = {name: kind for name, kind in frame.dtypes if not name.startswith("_hoodie_")}
    # A string or a nested column can change how Hudi reads the others in its query.
    queries: dict[object, list[str]] = {}
    for name, kind in types.items():
        queries.setdefault(name if name in suspects else (kind == "string", "<" in kind), []).append(name)
    if suspects and table.merge_on_read and lab.release < "1":  # Then every query fails, or none.
        queries = {name: [name] for name in suspects}
    with ThreadPoolExecutor(4) as pool:
        found = {k: v for some in pool.map(partial(errors, frame), queries.values()) for k, v in some.items()}
    # Hudi's error names the setting that reads a retyped nested column, and a user would take that advice.
    if advised := [name for name, error in found.items() if VECTORIZED in error]:
        found = {name: error for name, error in found.items() if name not in advised}
        found |= errors(load(lab, table, vectorized=False), advised)
    return list(types), sorted(found)


def judge(lab: Session, table: Table, name: str) -> sentinel.Report:
    """Record the table, and expect the audit to call critical just the columns that Spark fails on."""
    report = sentinel.audit(table)
    changes = report["schema"]["changes"]
    critical = {change["column"].partition(".")[0] for change in changes if change["severity"] == "critical"}
    spark = lab.hudi.spark
    spark.sparkContext.setLogLevel("OFF")
    spark.conf.set(WHOLE_STAGE, True)
    try:
        columns, failing = unreadable(lab, table, critical)
    finally:
        spark.conf.set(WHOLE_STAGE, False)
        spark.conf.unset(VECTORIZED)
        spark.sparkContext.setLogLevel("ERROR")

    snapshot = SNAPSHOTS / "schemas" / lab.release / name
    archive.pack(table.contents(), snapshot.with_suffix(".tar.gz"))
    answer = {"at": time.time(), "columns": columns, "unreadable": failing}
    snapshot.with_suffix(".json").write_text(json.dumps(answer))
    expect("columns", {path for path in report["schema"]["columns"] if "." not in path}, set(columns))
    expect("critical columns", sorted(critical), failing)
    expect("readable", report["readable"], "no" if failing else "yes")
    return report


def graded(report: sentinel.Report) -> Counter[str]:
    """Count the changes of each severity."""
    return Counter(f"{change['severity']} changes" for change in report["schema"]["changes"])


def named(report: sentinel.Report) -> list[tuple[str, str]]:
    """List what became of which column, oldest first."""
    return [(change["kind"], change["column"]) for change in report["schema"]["changes"]]


def unchecked(lab: Session, shape: str) -> dict[str, int]:
    """Make every change at once, by a writer with no checks. Then write old partitions again."""
    pairs = [(old, new) for old, others in RETYPES.items() for new in others.split()]
    if lab.release >= "1.1":
        pairs += [("timestamp", "ntz"), ("long", "ntz")]
    before = {f"{old}_{new}": optional(old) for old, new in pairs}
    before |= {"now_required": optional("int"), "now_optional": "1", "CASED": optional("int"), "dropped": "1"}
    after = {f"{old}_{new}": optional(new) for old, new in pairs}
    after |= {"now_required": "1", "now_optional": optional("int"), "cased": optional("int")}
    after |= {"added": optional("int"), "added_required": "1"}
    table = begin(lab, f"unchecked-{shape}", shape, UNCHECKED, before)
    write(lab, table, {4: "oslo"}, after, "bulk_insert")
    report = judge(lab, table, f"unchecked-{shape}")
    if table.merge_on_read:
        write(lab, table, {1: "lima", 2: "lima"}, after, "insert_overwrite")
        judge(lab, table, "older-base-mor")
    else:
        write(lab, table, {1: "lima", 2: "lima", 3: "rome"}, after, "insert_overwrite")
        expect("readable after the rewrite", judge(lab, table, "rewritten-cow")["readable"], "yes")
    return graded(report)


def one_at_a_time(lab: Session, name: str) -> dict[str, int]:
    """Hudi 0.15 converts all of a log's record for any query, so there each change needs a table."""
    before = {kind: optional(kind) for kind in ("int", "long", "float", "string", "day", "dec10")}
    base = begin(lab, name, "mor", UNCHECKED, {f"was_{kind}": value for kind, value in before.items()})
    steps = {
        "wider": {"int": "long", "long": "double", "float": "double", "string": "bytes", "added": "int"},
        "to-string": {"int": "string"},
        "to-decimal": {"int": "dec20"},
        "to-date": {"day": "date"},
        "wider-decimal": {"dec10": "dec12"},
        "narrower": {"long": "int"},
    }
    counts = Counter[str]()
    for step, retypes in steps.items():
        table = base.copy(lab.name(f"{name}-{step}"))
        after = before | {old: optional(new) for old, new in retypes.items()}
        write(lab, table, {4: "oslo"}, {f"was_{kind}": value for kind, value in after.items()}, "bulk_insert")
        counts += graded(judge(lab, table, f"{step}-mor"))
    return counts


def on_read(lab: Session, name: str) -> None:
    """With schema on read, ALTER TABLE makes the changes, and Hudi follows columns by their ids."""
    retypes = {"int": "decimal(20,4)", "day": "date", "dec10": "decimal(20,4)", "long": "double"}
    columns = {f"was_{kind}": optional(kind) for kind in retypes}
    columns |= {"old_name": optional("int"), "again": optional("string"), "nested": optional("struct")}
    table = begin(lab, name, "mor", ON_READ, columns)
    changes = (
        "rename column old_name to new_name",
        *(f"alter column was_{kind} type {wider}" for kind, wider in retypes.items()),
        "rename column nested.a to c",
        "rename column nested to outer_name",
        "drop column again",
        "add columns (again struct<x: int>)",
    )
    sql(lab, table, ON_READ | MAY_DROP, *(f"alter table t {change}" for change in changes))
    want = [
        ("renamed", "new_name"),
        *(("retyped", f"was_{kind}") for kind in retypes),
        ("renamed", "nested.c"),
        ("renamed", "outer_name"),
        ("dropped", "again"),
        ("added", "again"),
    ]
    expect("changes", named(judge(lab, table, name)), want)


def look_alikes(lab: Session, name: str) -> None:
    """Make commits that state fewer columns than the table has, or older ones, and change none."""
    columns = {"amount": optional("int"), "note": optional("string")}
    table = begin(lab, name, "mor", {}, columns)
    hudi = lab.hudi
    compaction = hudi.schedule(table, "Compaction")
    write(lab, table, {4: "oslo", 5: "oslo", 6: "bern"}, {**columns, "added": optional("int")}, "upsert")
    hudi.compact(table, compaction)
    write(lab, table, {5: "oslo"}, {}, "delete")
    merge = (
        f"merge into t using (select 4 id, 'oslo' city, {time.time_ns()}L version, 7 amount) s "
        "on t.id = s.id when matched then update set t.amount = s.amount, t.version = s.version"
    )
    partial_update = [merge] if lab.release >= "1" else []
    sql(lab, table, {}, *partial_update, "alter table t drop partition (city = 'bern')")
    # Spark SQL states every column as optional.
    changes = [change for change in named(judge(lab, table, name)) if change[0] != "made-optional"]
    expect("changes", changes, [("added", "added")])


def run(lab: Session) -> None:
    """Run the cases."""
    lab.case("schemas", "unchecked-cow", partial(unchecked, lab, "cow"))
    if lab.release < "1":
        lab.cases("schemas", [one_at_a_time])
    else:
        lab.case("schemas", "unchecked-mor", partial(unchecked, lab, "mor"))
    lab.cases("schemas", [on_read, look_alikes])
