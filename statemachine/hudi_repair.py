"""Roll back failed writes, clean, compact, cluster, or rebuild the metadata table of a Hudi table.

This is a PySpark job for EMR Serverless, AWS Glue and spark-submit. It drives
whichever Hudi release is on the class path, and checks every condition again
itself, because the table may have changed since the repair was planned.

The exit code is 0 for done, 4 for refused and 1 for failed. The last line of
standard output is a JSON object with "outcome" and "reason". With --on-engine true,
a job that is not done ends with an exception instead, which an engine puts in its result.
"""

# The engines take a single file and run Pythons as old as 3.7.
from __future__ import annotations

import argparse
import json
import math
import os
import posixpath
import re
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import SparkSession

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

# `doctor --repairs` fails a copy with a lower number. Raise it when an older copy must not run.
VERSION = 2

EXIT_CODES = {"done": 0, "failed": 1, "refused": 4}

SERVICES = {"compact": "compaction", "cluster": "clustering"}

# Each cleaner policy, with the key of its number before and since Hudi 1.0.
RETENTIONS = {
    "commits": ("KEEP_LATEST_COMMITS", "commits.retained"),
    "hours": ("KEEP_LATEST_BY_HOURS", "hours.retained"),
    "versions": ("KEEP_LATEST_FILE_VERSIONS", "fileversions.retained"),
}

# The writer's key settings, with the names under which the table stores them.
KEY_SETTINGS = {
    "recordkey.field": "hoodie.table.recordkey.fields",
    "partitionpath.field": "hoodie.table.partition.fields",
    "keygenerator.class": "hoodie.table.keygenerator.class",
    "keygenerator.type": "hoodie.table.keygenerator.type",
}

# Hudi's own ways to merge: by event time, by commit time, and by the payload class.
MERGE_STRATEGIES = (
    "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5",
    "ce9acb64-bde0-424c-9b91-f6ebba25356d",
    "00000000-0000-0000-0000-000000000000",
)

# The names of each setting that decides a merge: where tables store it, and where writers set it.
MERGE_SETTINGS = (
    (
        ("hoodie.table.ordering.fields", "hoodie.table.precombine.field"),
        ("hoodie.payload.ordering.field", "hoodie.datasource.write.precombine.field"),
    ),
    (
        ("hoodie.compaction.payload.class", "hoodie.table.legacy.payload.class"),
        ("hoodie.datasource.write.payload.class",),
    ),
    (("hoodie.record.merge.mode",), ("hoodie.write.record.merge.mode",)),
)

DIRECT_MARKERS = {"hoodie.embed.timeline.server": "false", "hoodie.write.markers.type": "DIRECT"}

CLUSTERING_STRATEGY = "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy"


class RefusedError(Exception):
    """The repair is not safe."""


class FailedError(Exception):
    """The repair could not be carried out, for a reason that needs no stack trace."""


class RepairError(Exception):
    """Ends a job on an engine, whose result repeats an exception's text and none of the output."""


# The request.


@dataclass(frozen=True)
class Request:
    """What the job was asked to do."""

    operation: str
    table_path: str
    instants: list[str]
    min_idle_seconds: float
    deadline: float
    writer_timezone: str
    retention: dict[str, str]
    hoodie_properties: dict[str, str]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FailedError(message)


def parse_request(arguments: list[str]) -> Request:
    """Read the command line, ignoring the arguments that Glue adds."""
    parser = _Parser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--operation", required=True, choices=sorted(OPERATIONS))
    parser.add_argument("--table-path", required=True, metavar="URI")
    parser.add_argument("--instants", default="", metavar="T1,T2")
    parser.add_argument("--min-idle-seconds", type=float, default=4 * 3600, metavar="N")
    parser.add_argument("--deadline", type=float, default=math.inf, metavar="EPOCH_SECONDS")
    parser.add_argument("--writer-timezone", default="", metavar="ZONE")
    parser.add_argument("--retention", default="", metavar="commits=N|hours=H|versions=N")
    parser.add_argument("--hoodie-properties", default="", metavar="JSON")
    given, _ = parser.parse_known_args(arguments)

    instants = sorted({t.strip() for t in given.instants.split(",")} - {""}, reverse=True)
    if not all(re.fullmatch(r"[0-9]{14,20}", t) for t in instants):
        raise FailedError("--instants takes instant times of 14 to 20 digits, separated by commas")
    noun = {"rollback": "rollback", **SERVICES}.get(given.operation)
    if noun and not instants:
        raise FailedError(f"a {noun} needs --instants")
    if not 0 <= given.min_idle_seconds < math.inf:
        raise FailedError("--min-idle-seconds must be a number of seconds, 0 or more")
    return Request(
        operation=given.operation,
        table_path=given.table_path,
        instants=instants,
        min_idle_seconds=given.min_idle_seconds,
        deadline=given.deadline,
        writer_timezone=given.writer_timezone,
        retention=_parse_retention(given.retention) if given.retention else {},
        hoodie_properties=_parse_properties(given.hoodie_properties or "{}"),
    )


def _parse_retention(text: str) -> dict[str, str]:
    match = re.fullmatch(r"(commits|versions)=([0-9]+)|(hours)=([0-9]*\.?[0-9]+)", text)
    kind, number = filter(None, match.groups()) if match else ("", "0")
    # Hudi counts whole hours. Rounding up keeps more, never less.
    amount = math.ceil(float(number))
    if amount < 1:
        raise FailedError(f"--retention takes commits=N, hours=H or versions=N above 0, not {text!r}")
    policy, key = RETENTIONS[kind]
    settings = {"policy": policy, key: str(amount)}
    return {f"hoodie.{p}.{k}": v for p in ("cleaner", "clean") for k, v in settings.items()}


def _parse_properties(text: str) -> dict[str, str]:
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict) or not all(isinstance(v, (str, int, float)) for v in given.values()):
        # The text may hold a lock provider's password, so it is not repeated.
        raise FailedError("--hoodie-properties takes a JSON object of strings, numbers and booleans")
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in given.items()}


# Reading the table.


@dataclass(frozen=True)
class Instant:
    """One action on a timeline, in its highest state."""

    time: str
    action: str
    state: str
    java: Any

    @property
    def pending(self) -> bool:
        """Whether the action has yet to complete."""
        return self.state != "COMPLETED"


@dataclass(frozen=True)
class Block:
    """The header of one block of a log."""

    kind: str
    instant_time: str
    # The instant whose blocks a rollback voids by this one.
    voids: str


class Table:
    """Reads one table, and hides how Hudi's releases differ in that."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        """Read the table's properties, which needs no support for its version."""
        self.spark = spark
        self.jvm: Any = spark.sparkContext._jvm
        self.hudi = self.jvm.org.apache.hudi
        self._hadoop = spark.sparkContext._jsc.hadoopConfiguration()
        self._path = self.jvm.org.apache.hadoop.fs.Path
        self._fs = self._path(path).getFileSystem(self._hadoop)
        self.path: str = self._fs.makeQualified(self._path(path)).toString()
        self.properties = self._read_properties()
        self.version = int(self.properties.get("hoodie.table.version", "0"))
        partitions = self.properties.get("hoodie.table.metadata.partitions", "")
        self.indexes = {name.strip() for name in partitions.split(",")} - {""}
        folder = self.properties.get("hoodie.timeline.path", "timeline") if self.version >= 8 else ""
        self._timeline = posixpath.join(".hoodie", folder)

    def _read_properties(self) -> dict[str, str]:
        for name in (".hoodie/hoodie.properties", ".hoodie/hoodie.properties.backup"):
            properties = self.jvm.java.util.Properties()
            if self.exists(name):
                with closing(self._open(name)) as stream:
                    properties.load(stream)
            if properties.containsKey("hoodie.table.name"):
                return dict(properties.items())
        raise RefusedError(f"{self.path} has no usable .hoodie/hoodie.properties")

    def _at(self, name: str) -> Any:
        absolute = _split(name)[1].startswith("/")
        return self._path(name if absolute else f"{self.path}/{name}")

    def _open(self, name: str) -> Any:
        return self._fs.open(self._at(name))

    def exists(self, name: str) -> bool:
        """Tell whether a file or folder exists. Names are relative to the table, or absolute."""
        return bool(self._fs.exists(self._at(name)))

    def modified(self, names: Iterable[str]) -> dict[str, float]:
        """Return the modification time of each of these files that exists."""

        def stat(name: str) -> float | None:
            try:
                return float(self._fs.getFileStatus(self._at(name)).getModificationTime()) / 1000
            except Py4JJavaError:
                if self.exists(name):
                    raise
                return None

        names = list(names)
        with ThreadPoolExecutor(32) as pool:  # A large write has thousands, each a request to S3.
            return {name: at for name, at in zip(names, pool.map(stat, names)) if at is not None}

    def modified_below(self, folder: str) -> dict[str, float]:
        """Return the modification time of each file below a folder, if that exists."""
        times = {}
        for entry in self._fs.listStatus(self._at(folder)) if self.exists(folder) else ():
            name = f"{folder}/{entry.getPath().getName()}"
            if entry.isDirectory():
                times.update(self.modified_below(name))
            else:
                times[name] = entry.getModificationTime() / 1000
        return times

    def files_named_after(self, instant_time: str) -> set[str]:
        """Find the data files with an instant in their name, at every depth."""
        folders = _literal(self.path)
        found: set[str] = set()
        while self._glob(folders):
            entries = self._glob(f"{folders}/*_{instant_time}.*")
            found.update(posixpath.relpath(entry.getPath().toString(), self.path) for entry in entries)
            folders += "/[^.]*"
        return found

    def sizes(self, partition: str, pattern: str) -> dict[str, int]:
        """Return the size of each file of a partition that matches, by its name relative to the table."""
        folder = _literal(posixpath.join(self.path, partition))
        entries = self._glob(posixpath.join(folder, pattern))
        return {posixpath.join(partition, e.getPath().getName()): e.getLen() for e in entries}

    def blocks(self, names: list[str]) -> dict[str, list[Block]]:
        """Read the block headers of logs."""
        storage, logs = self.meta_client().getStorage(), self.hudi.common.table.log
        headers = logs.block.HoodieLogBlock.HeaderMetadataType
        keys = (headers.INSTANT_TIME, headers.TARGET_INSTANT_TIME)
        new_reader, log_file = logs.HoodieLogFormat.newReader, self.hudi.common.model.HoodieLogFile

        def read(name: str) -> list[Block]:
            found = []
            try:
                with closing(new_reader(storage, log_file(f"{self.path}/{name}"), None)) as reader:
                    while reader.hasNext():
                        block = reader.next()
                        written, voided = map(block.getLogBlockHeader().get, keys)
                        found.append(Block(block.getBlockType().name(), written or "", voided or ""))
            except (Py4JJavaError, StopIteration) as error:  # py4j turns any error of next() into the second.
                traceback.print_exc()
                raise RefusedError(f"the log {name} cannot be read") from error
            return found

        with ThreadPoolExecutor(32) as pool:
            return dict(zip(names, pool.map(read, names)))

    def compression(self, name: str) -> str:
        """Name the codec of a Parquet file, or none if it has no rows."""
        footer = self.jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(self._hadoop, self._at(name))
        groups = footer.getBlocks()
        return str(groups[0].getColumns()[0].getCodec().name()).lower() if groups else ""

    def verify_checksums(self) -> None:
        """Have Parquet's readers check each page, which they do not by default."""
        self._hadoop.set("parquet.page.verify-checksum.enabled", "true")

    def delete(self, name: str) -> None:
        """Delete one file."""
        self._fs.delete(self._at(name), False)

    def _glob(self, pattern: str) -> Any:
        return self._fs.globStatus(self._path(pattern)) or ()

    def text(self, name: str) -> str:
        """Read a small file."""
        with closing(self._open(name)) as stream:
            return str(self.jvm.org.apache.commons.io.IOUtils.toString(stream, "UTF-8"))

    def meta_client(self) -> Any:
        """Open the table in Hudi, afresh."""
        conf = self.hudi.hadoop.fs.HadoopFSUtils.getStorageConfWithCopy(self._hadoop)
        builder = self.hudi.common.table.HoodieTableMetaClient.builder()
        return builder.setConf(conf).setBasePath(self.path).build()

    def timeline(self) -> list[Instant]:
        """Read the active timeline afresh."""
        modern = newest_table_version(self) >= 8
        return [
            Instant(i.requestedTime() if modern else i.getTimestamp(), i.getAction(), i.getState().name(), i)
            for i in self.meta_client().getActiveTimeline().getInstants()
        ]

    def timeline_files(self, instant: Instant) -> list[str]:
        """Name the files that a pending instant has, or may have."""
        endings = (f"{instant.action}.requested", f"{instant.action}.inflight", "inflight")
        return [posixpath.join(self._timeline, f"{instant.time}.{ending}") for ending in endings]

    def plan(self, instant: Instant) -> dict[str, Any]:
        """Decode an instant's stored plan, which is empty if its writer died storing it."""
        return self._decode(self.timeline_files(instant)[0])

    def _decode(self, name: str) -> dict[str, Any]:
        if not self.exists(name) or self._fs.getFileStatus(self._at(name)).getLen() == 0:
            return {}
        avro = self.jvm.org.apache.avro
        with closing(self._open(name)) as stream:
            record = avro.file.DataFileStream(stream, avro.generic.GenericDatumReader()).next()
            return dict(json.loads(record.toString()))

    def store_plan(self, name: str, plan: Any, overwrite: bool) -> None:
        """Store an Avro record as Hudi stores its plans, in one write."""
        avro, content = self.jvm.org.apache.avro, self.jvm.java.io.ByteArrayOutputStream()
        with closing(avro.file.DataFileWriter(avro.specific.SpecificDatumWriter(plan.getSchema()))) as writer:
            writer.create(plan.getSchema(), content)
            writer.append(plan)
        with closing(self._fs.create(self._at(name), overwrite)) as stream:
            content.writeTo(stream)

    def completed_text(self, instant: Instant) -> str:
        """Read a completed instant, in which JSON and Avro both leave strings legible."""
        return self.text(self._completed_file(instant))

    def replaced_groups(self, instant: Instant) -> set[tuple[str, str]]:
        """Return the partition and id of each file group that a completed replacecommit ended."""
        text = self.completed_text(instant)
        commit = json.loads(text) if text.startswith("{") else self._decode(self._completed_file(instant))
        replaced = commit.get("partitionToReplaceFileIds") or {}
        return {(partition, file_id) for partition, file_ids in replaced.items() for file_id in file_ids}

    def _completed_file(self, instant: Instant) -> str:
        stamp = instant.time + (f"_{instant.java.getCompletionTime()}" if self.version >= 8 else "")
        names = (posixpath.join(self._timeline, f"{s}.{instant.action}") for s in (stamp, instant.time))
        return next(name for name in names if self.exists(name))

    def schema(self, meta_fields: bool = False) -> str:
        """Return the Avro schema of the table's rows."""
        resolver = self.hudi.common.table.TableSchemaResolver(self.meta_client())
        getter = resolver.getTableSchema if "getTableSchema" in dir(resolver) else resolver.getTableAvroSchema
        return str(getter(meta_fields).toString())

    def index_definitions(self) -> dict[str, Any]:
        """Read how each index is defined, which tables record from version 8."""
        name = self.properties.get("hoodie.table.index.defs.path", ".hoodie/.index_defs/index.json")
        return dict(json.loads(self.text(name))["indexDefinitions"]) if self.exists(name) else {}


def _literal(path: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def newest_table_version(table: Table) -> int:
    """Return the table version that the Hudi on the class path writes by default."""
    try:
        return int(table.hudi.common.table.HoodieTableVersion.current().versionCode())
    except TypeError:  # py4j takes an unknown class for a package.
        raise FailedError(
            "Hudi is not on the class path: add the Spark bundle of the writer's release"
        ) from None


# The checks.


def check_release(table: Table) -> None:
    """Refuse a Hudi release that cannot write the table's version as it is."""
    newest = newest_table_version(table)
    writable = {newest} if newest < 8 else {6, *range(8, newest + 1)}
    if table.version not in writable:
        effect = "cannot write" if table.version > newest else "would upgrade"
        raise RefusedError(
            f"this Hudi release writes table version {' or '.join(map(str, sorted(writable)))} "
            f"and {effect} a table of version {table.version}: use the writer's release"
        )
    try:
        table.jvm.org.apache.hudi.storage.StoragePath(table.path)
    except TypeError:
        raise RefusedError("this job needs Hudi 0.15 or later") from None


def adopt_time_zone(table: Table, writer_timezone: str) -> None:
    """Name new instants as the writer would. One dated in the future hides later commits."""
    kind = table.properties.get("hoodie.table.timeline.timezone", "LOCAL").upper()
    name = "UTC" if kind == "UTC" else writer_timezone
    if not name:
        raise RefusedError("the table's instants are in the writer's local time: set writer_timezone")
    try:
        zone = table.jvm.java.time.ZoneId.of(name)
    except Exception:  # PySpark gives Java's error a type that varies by release.
        raise RefusedError(f"{name!r} is not a time zone: use a name such as Europe/Oslo") from None
    table.jvm.java.util.TimeZone.setDefault(table.jvm.java.util.TimeZone.getTimeZone(zone))
    generator = table.hudi.common.table.timeline.HoodieInstantTimeGenerator
    generator.setCommitTimeZone(table.hudi.common.model.HoodieTimelineTimeZone.valueOf(kind))

    # A savepoint borrows an older time, and a time led by zeros is no date.
    dated = [i for i in table.timeline() if i.action != "savepoint" and not i.time.startswith("0")][-3:]
    layout = table.jvm.java.time.format.DateTimeFormatter.ofPattern("yyyyMMddHHmmss")
    moments = [
        table.jvm.java.time.LocalDateTime.parse(i.time[:14], layout).atZone(zone).toEpochSecond()
        for i in dated
    ]
    if moments and moments[-1] > time.time() + 120:
        raise RefusedError(
            f"instant {dated[-1].time} lies in the future in {name}: is that the writer's time zone?"
        )
    requested = [table.timeline_files(i)[0] for i in dated]
    created = table.modified(requested)
    lags = [created[name] - moment for name, moment in zip(requested, moments) if name in created]
    offset = zone_offset(lags)
    if offset:
        raise RefusedError(
            f"the newest instants are named {offset / 3600:g} hours off their files' times in {name}: "
            "is that the writer's time zone?"
        )


def zone_offset(lags: list[float]) -> int:
    """Return the seconds by which instants lag their files, if that looks like another time zone.

    Zones differ by whole quarters of an hour. A copied table lags too, by any amount.
    """
    offsets = {round(lag / 900) * 900 for lag in lags}
    if len(offsets) != 1:
        return 0
    offset = offsets.pop()
    return offset if abs(offset) <= 26 * 3600 and all(abs(lag - offset) <= 60 for lag in lags) else 0


def check_table(table: Table, timeline: list[Instant]) -> None:
    """Refuse a table that no repair may touch."""
    for instant in timeline:
        if instant.action == "restore" and instant.pending:
            raise RefusedError(f"restore {instant.time} is pending: stop the writers and repeat it first")
    writes = [i for i in timeline if i.action in ("commit", "deltacommit", "replacecommit") and not i.pending]
    if table.properties.get("hoodie.populate.meta.fields") == "false" and any(
        "_hudiext" in table.completed_text(i) for i in writes[-5:]
    ):
        raise RefusedError("the table's files belong to another table format (XTable or UniForm)")
    check_plans(table, timeline)


def metadata_table(table: Table) -> Table | None:
    """Open the table's metadata table, if it has one."""
    if table.indexes and table.exists(".hoodie/metadata/.hoodie/hoodie.properties"):
        return Table(table.spark, f"{table.path}/.hoodie/metadata")
    return None


def check_metadata_plans(table: Table) -> None:
    """Check the metadata table's stored plans too: Hudi resumes them when it writes there."""
    metadata = metadata_table(table)
    if metadata:
        check_plans(metadata, metadata.timeline())


def check_plans(table: Table, timeline: list[Instant]) -> None:
    """Refuse stored plans that would delete elsewhere, as those of a copied table do."""
    for instant in timeline:
        if instant.pending and instant.action in ("rollback", "clean"):
            for path in planned_paths(table.plan(instant)):
                if not is_inside(path, table.path):
                    raise RefusedError(
                        f"the plan of {instant.action} {instant.time} names {path}, outside {table.path}"
                    )


def planned_paths(plan: dict[str, Any]) -> Iterator[str]:
    """List what a stored rollback or clean plan would delete or append to."""
    for request in plan.get("RollbackRequests") or ():
        yield request.get("partitionPath") or ""
        yield from request.get("filesToBeDeleted") or ()
        yield from request.get("logBlocksToBeDeleted") or ()
    for files in (plan.get("filePathsToBeDeletedPerPartition") or {}).values():
        yield from (file["filePath"] for file in files)
    for partition, names in (plan.get("filesToBeDeletedPerPartition") or {}).items():
        yield from (posixpath.join(partition, name) for name in names)
    yield from plan.get("partitionsToBeDeleted") or ()


def is_inside(path: str, table_path: str) -> bool:
    """Tell whether a path, which may lack a scheme or be relative, lies in the table."""
    store, root = _split(table_path)
    # A rollback by listing names its files as //bucket/key.
    other_store, name = _split(f"{store.partition(':')[0]}:{path}" if path.startswith("//") else path)
    name = posixpath.normpath(posixpath.join(root, name))
    return other_store in ("", store) and f"{name}/".startswith(f"{root.rstrip('/')}/")


def _split(uri: str) -> tuple[str, str]:
    match = re.fullmatch(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*))?(/.*|)", uri, re.DOTALL)
    if not match:
        return "", uri
    scheme = re.sub(r"^s3[an]$", "s3", match[1].lower())
    authority = match[2] or ""
    if re.fullmatch(r"(abfs|wasb)s?", scheme):  # Azure serves one container under both hosts.
        scheme, authority = "abfss", re.sub(r"(\.privatelink)?\.(blob|dfs)\.", ".dfs.", authority.lower())
    return f"{scheme}://{authority}", match[3] or "/"


def sign_of_life(table: Table, instant: Instant, seconds: float, data_files: Iterable[str] = ()) -> str:
    """Describe a file that the instant's owner wrote within so many seconds, if there is one."""
    times = table.modified(
        [f".hoodie/.heartbeat/{instant.time}", *table.timeline_files(instant), *data_files]
    )
    times.update(table.modified_below(f".hoodie/.temp/{instant.time}"))
    newest = max(times, key=times.__getitem__, default="")
    age = time.time() - times.get(newest, 0)
    if age >= seconds:
        return ""
    return f"{instant.action} {instant.time} wrote {newest} {max(age, 0):.0f} seconds ago"


def check_idle(table: Table, instant: Instant, seconds: float, data_files: Iterable[str] = ()) -> None:
    """Refuse if the instant's owner may be alive."""
    sign = sign_of_life(table, instant, seconds, data_files)
    if sign:
        raise RefusedError(f"{sign}, and may still be running")


def needs_solitude(table: Table, config: Any) -> bool:
    """Tell whether the table has a metadata table that no lock keeps other writers out of."""
    locked = config.isLockRequired() and "InProcess" not in (config.getLockProviderClass() or "")
    return bool(table.indexes) and not locked


def check_alone(table: Table, timeline: list[Instant], config: Any, seconds: float) -> None:
    """Refuse to write the metadata table beside a live writer that no lock keeps out."""
    if not needs_solitude(table, config):
        return
    for instant in timeline:
        waits = instant.state == "REQUESTED" and is_table_service(table, instant)
        sign = sign_of_life(table, instant, seconds) if instant.pending and not waits else ""
        if sign:
            raise RefusedError(
                f"{sign}, and without the writer's lock provider both could change the metadata table"
            )


def is_table_service(table: Table, instant: Instant) -> bool:
    """Tell whether an instant is a plan that Hudi retries, rather than a write that can fail."""
    if instant.action == "replacecommit":
        return bool(table.plan(instant).get("clusteringPlan"))
    return instant.action in ("compaction", "logcompaction", "clustering", "indexing")


# Driving Hudi.


def index_settings(table: Table) -> dict[str, str]:
    """Enable exactly the table's indexes: Hudi drops a disabled one and builds an enabled one."""
    definitions = table.index_definitions()
    record_options = definitions.get("record_index", {}).get("indexOptions") or {}
    per_partition = record_options.get("isPartitioned") == "true"
    switches = {
        "enable": bool(table.indexes),
        "index.column.stats.enable": "column_stats" in table.indexes,
        "index.partition.stats.enable": "partition_stats" in table.indexes,
        "index.bloom.filter.enable": "bloom_filters" in table.indexes,
        "record.index.enable": "record_index" in table.indexes and not per_partition,
        "global.record.level.index.enable": "record_index" in table.indexes and not per_partition,
        "record.level.index.enable": "record_index" in table.indexes and per_partition,
        "index.secondary.enable": any(name.startswith("secondary_index_") for name in table.indexes),
        "index.expression.enable": any(name.startswith("expr_index_") for name in table.indexes),
    }
    settings = {f"hoodie.metadata.{key}": json.dumps(on) for key, on in switches.items()}
    columns = definitions.get("column_stats", {}).get("sourceFields") or ()
    listed = ",".join(column for column in columns if not column.startswith("_hoodie_"))
    if listed:
        settings["hoodie.metadata.index.column.stats.column.list"] = listed
    return settings


def write_config(table: Table, request: Request, settings: dict[str, str]) -> Any:
    """Combine the writer's settings with those that keep Hudi from doing anything but the repair."""
    properties = {
        "hoodie.embed.timeline.server": "false",
        # A table without meta fields has Hudi build a key generator, even to delete files.
        **{
            f"hoodie.datasource.write.{key}": table.properties[stored]
            for key, stored in KEY_SETTINGS.items()
            if stored in table.properties
        },
        **request.hoodie_properties,
        **table.properties,
        **index_settings(table),
        # No upgrade, and no index built on the side.
        "hoodie.write.auto.upgrade": "false",
        "hoodie.write.table.version": str(table.version),
        "hoodie.metadata.index.async": "true",
        # The writer's lock stays as it is.
        "hoodie.auto.adjust.lock.configs": "false",
        # No key is made, so the encoding of keys does not matter.
        "hoodie.write.complex.keygen.validation.enable": "false",
        **settings,
    }
    config = (
        table.hudi.config.HoodieWriteConfig.newBuilder().withProps(properties).withPath(table.path).build()
    )
    # Under EAGER a rollback fails if a later write exists, and under LAZY a clean rolls
    # back any write without a heartbeat. The builder may force LAZY, so this comes after it.
    for key in ("hoodie.cleaner.policy.failed.writes", "hoodie.clean.failed.writes.policy"):
        config.setValue(key, "NEVER")
    if config.getFailedWritesCleanPolicy().name() != "NEVER":
        raise RefusedError("this Hudi release cannot be kept from rolling back other writes")
    return config


def engine_context(table: Table) -> Any:
    """Let Hudi spread its work over the Spark cluster."""
    return table.hudi.client.common.HoodieSparkEngineContext(table.spark.sparkContext._jsc)


@contextmanager
def writers_lock(table: Table, config: Any) -> Iterator[None]:
    """Hold the lock under which writers commit. Without a lock provider this does nothing."""
    nobody = table.hudi.common.util.Option.empty()
    renamed = newest_table_version(table) >= 9
    # The manager is never closed: releasing does that, and closing a file-system lock deletes
    # it, whoever holds it.
    lock = table.hudi.client.transaction.TransactionManager(config, table.meta_client().getStorage())
    (lock.beginStateChange if renamed else lock.beginTransaction)(nobody, nobody)
    try:
        yield
    finally:
        (lock.endStateChange if renamed else lock.endTransaction)(nobody)


@dataclass(frozen=True)
class Target:
    """A failed write as the timeline shows it. An earlier rollback may have removed either part."""

    time: str
    action: str
    write: Instant | None
    rollback: Instant | None
    # True for an attempt at a compaction or a clustering, whose plan outlasts its rollback.
    service: bool = False


def find_target(
    table: Table, timeline: list[Instant], instant_time: str, service: bool = False
) -> Target | None:
    """Find a pending write and any unfinished rollback of it. None means that it is rolled back."""
    write = None
    for instant in (i for i in timeline if i.time == instant_time):
        if not instant.pending:
            raise RefusedError(f"{instant.action} {instant_time} has completed")
        writes = instant.action in ("commit", "deltacommit", "replacecommit")
        if not service and (is_table_service(table, instant) or not writes):
            raise RefusedError(
                f"{instant.action} {instant_time} is a plan for Hudi to finish, not a failed write"
            )
        write = instant
    rollbacks = [i for i in timeline if i.action == "rollback" and _rolls_back(table.plan(i), instant_time)]
    unfinished = next((i for i in rollbacks if i.pending), None)
    if write:
        return Target(instant_time, write.action, write, unfinished, service)
    if unfinished:
        return Target(instant_time, table.plan(unfinished)["instantToRollback"]["action"], None, unfinished)
    if not rollbacks:
        raise RefusedError(f"{instant_time} is not on the active timeline")
    return None


def _rolls_back(plan: dict[str, Any], instant_time: str) -> bool:
    return bool((plan.get("instantToRollback") or {}).get("commitTime") == instant_time)


@dataclass(frozen=True)
class Footprint:
    """What a rollback must undo. Names are relative to the table."""

    # The files to delete. A marked one may never have been stored.
    doomed: set[str]
    # Up to version 6 a write adds logs to older slices. They stay, and get a block that voids them.
    logs: dict[str, int]

    @property
    def names(self) -> set[str]:
        """Every file, of both kinds."""
        return self.doomed | set(self.logs)


def survey(table: Table, config: Any, target: Target) -> Footprint:
    """Find a write's files on storage, since neither of Hudi's two ways can be trusted alone.

    Markers may be lost, and may name a log that was never stored. A listing names a folder in
    place of each log. Either way the metadata table would list what the plan names.
    """
    requests = _stored_requests(table, target.rollback)
    named: set[str] = set()
    if target.write and target.write.state != "REQUESTED":
        context = engine_context(table)
        strategies = table.hudi.table.action.rollback
        arguments = (table.hudi.table.HoodieSparkTable.create(config, context), context, config, target.time)
        requests += _requests(strategies.MarkerBasedRollbackStrategy(*arguments), target.write)
        try:
            requests += _requests(strategies.ListingBasedRollbackStrategy(*arguments, False), target.write)
        except Py4JJavaError:
            if target.write.action != "replacecommit" or newest_table_version(table) < 8:
                raise
            named = table.files_named_after(target.time)  # Hudi 1.x cannot list an overwrite's files.
    named |= requested_names(requests)
    doomed = {name for name in named if f"_{target.time}." in posixpath.basename(name)}

    groups = {(r["partitionPath"], r["fileId"]) for r in requests if r.get("logBlocksToBeDeleted")}
    sizes = {
        name: size
        for partition in {partition for partition, _ in groups}
        for name, size in table.sizes(partition, ".*.log.*").items()
        if name not in doomed and log_slice(name)[:2] in groups
    }
    if target.rollback:  # Where a file appears before it is whole, its own log may have no block yet.
        named.update(_marked_logs(table, target.rollback).values())
    written = named | {
        name
        for name, blocks in table.blocks([name for name in sizes if name not in named]).items()
        if any(target.time in (block.instant_time, block.voids) for block in blocks)
    }
    return Footprint(doomed, {name: size for name, size in sizes.items() if name in written})


def _marked_logs(table: Table, rollback: Instant) -> dict[str, str]:
    """Map the markers that earlier attempts at a rollback left as files to the logs that they name."""
    folder, ending = f".hoodie/.temp/{rollback.time}", ".marker.APPEND"
    markers = [name for name in table.modified_below(folder) if name.endswith(ending)]
    return {name: posixpath.relpath(name, folder)[: -len(ending)] for name in markers}


def _requests(strategy: Any, write: Instant) -> list[dict[str, Any]]:
    return [json.loads(request.toString()) for request in strategy.getRollbackRequests(write.java)]


def _stored_requests(table: Table, rollback: Instant | None) -> list[dict[str, Any]]:
    return list(table.plan(rollback).get("RollbackRequests") or ()) if rollback else []


def requested_names(requests: list[dict[str, Any]]) -> set[str]:
    """Name the files of a rollback's requests relative to the table, however Hudi spelled them."""
    return {
        posixpath.join(request["partitionPath"], posixpath.basename(path))
        for request in requests
        for field in ("filesToBeDeleted", "logBlocksToBeDeleted")
        for path in request.get(field) or ()
    }


def log_slice(log: str) -> tuple[str, str, str]:
    """Return the partition, the file id and the instant in a log's name."""
    partition, name = posixpath.split(log)
    file_id, _, instant_time = name[1:].rpartition(".log.")[0].rpartition("_")
    return partition, file_id, instant_time


def plan_requests(footprint: Footprint, table_path: str) -> list[tuple[Any, ...]]:
    """Return the fields of each request in a rollback's plan: one a doomed file, one a slice."""
    slices: dict[tuple[str, str, str], dict[str, int]] = {}
    for log, size in sorted(footprint.logs.items()):
        # The metadata table takes no size of 0.
        slices.setdefault(log_slice(log), {})[posixpath.basename(log)] = max(size, 1)
    deletions: list[tuple[Any, ...]] = [
        (posixpath.dirname(name), "", "", [f"{table_path}/{name}"], {}) for name in sorted(footprint.doomed)
    ]
    return deletions + [(*file_slice, [], logs) for file_slice, logs in slices.items()]


def roll_back(table: Table, request: Request) -> str:
    """Undo exactly the named pending writes, newest first, and none unless all are safe."""
    config = write_config(table, request, DIRECT_MARKERS)
    timeline = table.timeline()
    check_table(table, timeline)
    check_metadata_plans(table)
    targets = list(filter(None, (find_target(table, timeline, t) for t in request.instants)))
    footprints = [survey(table, config, target) for target in targets]
    for target, footprint in zip(targets, footprints):
        _check_target_idle(table, target, request, footprint.names)
    check_alone(table, timeline, config, request.min_idle_seconds)

    for target, footprint in zip(targets, footprints):
        _roll_back_one(table, config, request, target, footprint)
    left = sorted(table.modified(path for footprint in footprints for path in footprint.doomed))
    if left:
        raise FailedError(
            f"the rollback completed, but left {len(left)} files, such as {left[0]}: sweep them"
        )
    return f"rolled back {', '.join(t.time for t in targets)}" if targets else "already rolled back"


def _check_target_idle(
    table: Table, target: Target, request: Request, data_files: Iterable[str] = ()
) -> None:
    for instant in filter(None, (target.write, target.rollback)):
        check_idle(table, instant, request.min_idle_seconds, data_files)


def _roll_back_one(table: Table, config: Any, request: Request, target: Target, footprint: Footprint) -> None:
    # The write client's own rollback() would upgrade, compact the metadata table, and undo
    # the write even if it completed meanwhile. So this stores the plan, and runs only that.
    with writers_lock(table, config):
        current = find_target(table, table.timeline(), target.time, target.service)
        if current is None:
            return
        if _states(current) != _states(target):
            raise RefusedError(f"{target.time} changed while it was being checked")
        _check_target_idle(table, current, request)
        rollback = current.rollback or Instant(_new_instant_time(table), "rollback", "REQUESTED", None)
        _store_plan(table, current, rollback, footprint)
        current = _finish_erasing(table, current)
        try:
            _carry_out(table, config, current, rollback)
        except Py4JJavaError as error:
            # A rollback that stopped inside the metadata table left one of its own there. Hudi
            # finishes that first, and then fails because there is nothing more to undo.
            if not current.rollback or f"Failed to rollback deltacommit at {target.time}" not in _describe(
                error
            ):
                raise
            if footprint.logs:  # That attempt added some.
                _store_plan(table, current, rollback, survey(table, config, current))
            _carry_out(table, config, current, rollback)


def _store_plan(table: Table, target: Target, rollback: Instant, footprint: Footprint) -> None:
    resumed = target.rollback is not None
    if not resumed or requested_names(_stored_requests(table, rollback)) != footprint.names:
        plan = _rollback_plan(table, target, footprint)
        table.store_plan(table.timeline_files(rollback)[0], plan, overwrite=resumed)


def _unmark_logs(table: Table, rollback: Instant) -> None:
    # On version 6, Hudi 1.x looks on the local disk for the logs that a stopped rollback marked, and
    # fails. It only wants them listed in the metadata table, which the plan already sees to.
    for marker in _marked_logs(table, rollback):
        table.delete(marker)


def _unmark_metadata_logs(table: Table) -> None:
    """Let Hudi finish the metadata table's stopped rollbacks, as it must before it writes there."""
    metadata = metadata_table(table)
    if metadata:
        for rollback in (i for i in metadata.timeline() if i.pending and i.action == "rollback"):
            _unmark_logs(metadata, rollback)


def _carry_out(table: Table, config: Any, target: Target, rollback: Instant) -> None:
    if target.rollback:
        _unmark_logs(table, rollback)
    _unmark_metadata_logs(table)
    context = engine_context(table)
    hoodie_table = table.hudi.table.HoodieSparkTable.create(config, context)
    write = target.write.java if target.write else _vanished_write(table, target)
    # Arguments: whether timeline files remain to be deleted, and that the lock is held.
    hoodie_table.rollback(
        context, rollback.time, write, target.write is not None and not target.service, True
    )
    if target.service:
        table.meta_client().getActiveTimeline().revertInstantFromInflightToRequested(write)
    if table.exists(f".hoodie/.heartbeat/{target.time}"):
        heartbeats = table.hudi.client.heartbeat.HeartbeatUtils
        heartbeats.deleteHeartbeatFile(hoodie_table.getStorage(), table.path, target.time)


def _rollback_plan(table: Table, target: Target, footprint: Footprint) -> Any:
    model = table.hudi.avro.model
    requests = [model.HoodieRollbackRequest(*fields) for fields in plan_requests(footprint, table.path)]
    return model.HoodieRollbackPlan(model.HoodieInstantInfo(target.time, target.action), requests, 1)


def _finish_erasing(table: Table, target: Target) -> Target:
    # A rollback that died between deleting its target's two instant files leaves a write that
    # seems never to have started. Hudi would then skip the plan, and drop the write's logs from
    # the metadata table. With the second file gone too, it carries out the plan again.
    write, rollback = target.write, target.rollback
    if write and rollback and write.state == "REQUESTED" and _stored_requests(table, rollback):
        table.meta_client().getActiveTimeline().deletePending(write.java)
        return replace(target, write=None)
    return target


def _states(target: Target) -> list[tuple[str, str]]:
    return [(i.time, i.state) for i in (target.write, target.rollback) if i]


def _vanished_write(table: Table, target: Target) -> Any:
    instant = table.hudi.common.table.timeline.HoodieInstant
    if newest_table_version(table) < 8:
        return instant(True, target.action, target.time)
    return table.meta_client().createNewInstant(instant.State.INFLIGHT, target.action, target.time)


def _new_instant_time(table: Table) -> str:
    if newest_table_version(table) < 8:
        return str(table.hudi.common.table.timeline.HoodieActiveTimeline.createNewInstantTime())
    return str(table.meta_client().createNewInstantTime(False))


def clean(table: Table, request: Request) -> str:
    """Finish any stopped clean, then run the cleaner with the user's retention."""
    if not request.retention:
        raise RefusedError(
            "a clean needs the writer's retention, which the table does not store: set --retention"
        )
    settings = {
        **request.retention,
        "hoodie.table.services.enabled": "true",
        "hoodie.clean.allow.multiple": "false",
        "hoodie.clean.multiple.enabled": "false",
        "hoodie.clean.max.commits": "1",
        "hoodie.clean.trigger.max.commits": "1",
        # An incremental clean skips partitions that were not written lately.
        "hoodie.cleaner.incremental.mode": "false",
        "hoodie.clean.incremental.enabled": "false",
        "hoodie.cleaner.delete.bootstrap.base.file": "false",
        "hoodie.clean.delete.bootstrap.base.file": "false",
    }
    config = write_config(table, request, settings)
    timeline = table.timeline()
    check_table(table, timeline)
    check_metadata_plans(table)
    stopped = [i for i in timeline if i.action == "clean" and i.pending]
    for instant in stopped:
        check_idle(table, instant, request.min_idle_seconds)
    check_alone(table, timeline, config, request.min_idle_seconds)

    # A cleaner that gives up waiting for the lock releases it all the same, as does closing its
    # client meanwhile. So only this first attempt may give up, and a failed client is left open.
    with writers_lock(table, config):
        _unmark_metadata_logs(table)
    patient = write_config(table, request, {**settings, "hoodie.write.lock.client.num_retries": "1000000"})
    client = table.hudi.client.SparkRDDWriteClient(engine_context(table), patient)
    # While a clean is pending, Hudi resumes it and plans no other.
    results = [client.clean() for _ in range(2 if stopped else 1)]
    client.close()
    if {i.time for i in stopped} & {i.time for i in table.timeline() if i.pending}:
        raise FailedError("Hudi could not finish the clean that had stopped: see the driver's log")
    return f"the cleaner deleted {sum(result.getTotalFilesDeleted() for result in results if result)} files"


def rebuild_metadata(table: Table, request: Request) -> str:
    """Delete the metadata table, and have Hudi build the same indexes from storage."""
    if "files" not in table.indexes:
        raise RefusedError("the table declares no metadata table: a writer that enables one builds it")
    if table.properties.get("hoodie.table.metadata.partitions.inflight"):
        raise RefusedError("an index is being built: let the indexer finish, or drop that index")
    for prefix in ("secondary_index_", "expr_index_"):
        names = {name for name in (*table.indexes, *table.index_definitions()) if name.startswith(prefix)}
        if len(names) > 1:
            raise RefusedError(
                f"Hudi would rebuild none of {', '.join(sorted(names))}: drop all but one first"
            )
    settings = {"hoodie.metadata.index.async": "false"}
    if "record_index" in table.indexes:  # Building it reads the rows.
        settings["hoodie.avro.schema"] = table.schema()
    config = write_config(table, request, settings)
    context = engine_context(table)
    with writers_lock(table, config):
        timeline = table.timeline()
        check_table(table, timeline)
        for instant in (i for i in timeline if i.pending):
            # Up to version 6, Hudi builds nothing while anything is pending.
            if table.version < 8 or instant.state != "REQUESTED" or not is_table_service(table, instant):
                raise RefusedError(
                    f"{instant.action} {instant.time} is pending: it must finish or be rolled back first"
                )
        table.hudi.metadata.HoodieTableMetadataUtil.deleteMetadataTable(table.path, context)
        try:
            hoodie_table = table.hudi.table.HoodieSparkTable.create(config, context)
            hoodie_table.getMetadataWriter(_new_instant_time(table)).get().close()  # Builds what is enabled.
        except Exception as error:  # The table no longer says which indexes it had, so the outcome must.
            traceback.print_exc()
            raise FailedError(
                f"the metadata table is deleted, and building {sorted(table.indexes)} failed: "
                f"{_describe(error)}"
            ) from error
    built = Table(table.spark, table.path).indexes
    if built != table.indexes:
        raise FailedError(f"Hudi built the indexes {sorted(built)} where there were {sorted(table.indexes)}")
    return f"rebuilt {', '.join(sorted(built))}"


# Compaction and clustering.


@dataclass(frozen=True)
class Service:
    """A stored plan to rewrite data. Names are relative to the table."""

    kind: str
    time: str
    # The files that it reads, by partition and file id.
    groups: dict[tuple[str, str], set[str]]

    @property
    def inputs(self) -> list[str]:
        """Every file that it reads."""
        return sorted(name for names in self.groups.values() for name in names)

    def __str__(self) -> str:
        return f"{self.kind} {self.time}"


def parse_service(kind: str, instant_time: str, plan: dict[str, Any], table_path: str) -> Service:
    """Take a stored plan apart, and refuse one that this job cannot run as its writer would."""
    clustering = plan.get("clusteringPlan") or {}
    slices = [s for group in clustering.get("inputGroups") or () for s in group["slices"]]
    service = Service(kind, instant_time, {})
    for entry in slices or plan.get("operations") or ():
        partition = entry["partitionPath"] or ""
        paths = list(filter(None, [entry.get("dataFilePath"), *(entry.get("deltaFilePaths") or ())]))
        for path in paths:
            if not is_inside(path, table_path):
                raise RefusedError(f"the plan of {service} names {path}, outside {table_path}")
        names = {posixpath.join(partition, posixpath.basename(path)) for path in paths}
        service.groups[partition, entry["fileId"]] = names
    if not service.groups:
        raise RefusedError(f"the plan of {service} is empty")
    strategy = (clustering.get("strategy") or {}).get("strategyClassName")
    if clustering and strategy != CLUSTERING_STRATEGY:
        raise RefusedError(f"{service} needs {strategy} and its settings: let the writer run it")
    if clustering and all(re.match(r"0000[0-9]{4}-", file_id) for _, file_id in service.groups):
        raise RefusedError(f"{service} would replace the files of a bucket index: let the writer run it")
    return service


def merge_settings(
    stored: dict[str, str], given: dict[str, str], columns: list[str], modern: bool
) -> dict[str, str]:
    """Have Hudi merge logs as the table's readers do, or refuse. modern is true from Hudi 1.0."""
    ordering, payload, mode = (next(filter(None, map(stored.get, names)), "") for names, _ in MERGE_SETTINGS)
    strategy = stored.get("hoodie.record.merge.strategy.id") or stored.get(
        "hoodie.compaction.record.merger.strategy", MERGE_STRATEGIES[0]
    )
    if (payload and not payload.startswith("org.apache.hudi.common.model.")) or (
        strategy not in MERGE_STRATEGIES
    ):
        raise RefusedError(
            f"the table merges records by its own code ({payload or strategy}): let the writer run the plan"
        )
    for value, (table_names, writer_names) in zip((ordering, payload, mode), MERGE_SETTINGS):
        for name in (*table_names, *writer_names):
            if given.get(name, value) != value:
                raise RefusedError(
                    f"hoodie_properties sets {name} to {given[name]!r}, but the table's readers "
                    f"go by {value!r}: let the writer run the plan"
                )
    version = int(stored["hoodie.table.version"])
    # Given one payload class, 0.x orders the logs by the ordering field and 1.x by their commits.
    made_by_modern = "hoodie.record.merge.strategy.id" in stored or "hoodie.table.initial.version" in stored
    if version < 8 and modern != made_by_modern:
        raise RefusedError(
            f"Hudi {'1.x' if made_by_modern else '0.x'} made this table, and this release may merge "
            "its logs differently: use the writer's release"
        )
    if ordering:
        # Left alone, Hudi orders by a column named ts, and a late record wins where there is none.
        return dict.fromkeys(MERGE_SETTINGS[0][1], ordering)
    by_commit = mode == "COMMIT_TIME_ORDERING" or payload.endswith(".OverwriteWithLatestAvroPayload")
    if version < 9 and "ts" in columns and not by_commit:
        raise RefusedError("the table stores no ordering field, and Hudi would take its column ts for one")
    return {}


def check_rewritable(stored: dict[str, str], columns: list[str]) -> None:
    """Refuse a table whose rows only its writer's own settings can write again."""
    for found, what in (
        (stored.get("hoodie.table.base.file.format", "PARQUET") != "PARQUET", "is not stored as Parquet"),
        (stored.get("hoodie.table.multiple.base.file.formats.enable") == "true", "mixes file formats"),
        (stored.get("hoodie.populate.meta.fields") == "false", "does not store its keys"),
        (stored.get("hoodie.datasource.write.drop.partition.columns") == "true", "drops partition columns"),
        (stored.get("hoodie.bootstrap.base.path"), "was bootstrapped"),
        ("_hoodie_operation" in columns, "keeps Flink's change log"),
    ):
        if found:
            raise RefusedError(f"the table {what}: let the writer run the plan")


def base_file(name: str) -> tuple[str, str, str]:
    """Return the partition, the file id and the instant in a base file's name."""
    partition, file = posixpath.split(name)
    return partition, file.partition("_")[0], file.rpartition("_")[2].partition(".")[0]


def _outputs(table: Table, service: Service) -> set[str]:
    # A log may bear a compaction's instant too, and is live data.
    partitions = {partition for partition, _ in service.groups}
    return {name for p in partitions for name in table.sizes(p, f"[^.]*_{service.time}.parquet")}


def find_service(table: Table, timeline: list[Instant], kind: str, instant_time: str) -> Service | None:
    """Find a pending plan of that kind. None means that it has completed."""
    instant = next((i for i in timeline if i.time == instant_time and i.action != "savepoint"), None)
    if instant is None:
        raise RefusedError(f"{instant_time} is not on the active timeline")
    if not instant.pending:
        return None
    actions = ("compaction",) if kind == "compaction" else ("clustering", "replacecommit")
    if instant.action not in actions or not is_table_service(table, instant):
        raise RefusedError(f"{instant.action} {instant_time} is not a {kind}")
    return parse_service(kind, instant_time, table.plan(instant), table.path)


def check_inputs(table: Table, timeline: list[Instant], service: Service) -> None:
    """Refuse a plan whose files are gone or torn. Hudi may skip those, and their rows for good."""
    missing = sorted(set(service.inputs) - set(table.modified(service.inputs)))
    if missing:
        raise RefusedError(f"{service} needs {len(missing)} files that are gone, such as {missing[0]}")
    # A commit whose completed file was deleted looks like this.
    unfinished = {
        i.time for i in timeline if i.pending and i.action == "deltacommit" and i.time < service.time
    }
    for name, blocks in table.blocks([name for name in service.inputs if _is_log(name)]).items():
        if any(block.kind == "CORRUPT_BLOCK" for block in blocks):
            raise RefusedError(f"{service} would skip a corrupt block of {name}")
        for instant_time in unfinished & {block.instant_time for block in blocks}:
            raise RefusedError(
                f"{service} would drop the rows of {instant_time}, which is pending: settle it first"
            )


def _is_log(name: str) -> bool:
    return posixpath.basename(name).startswith(".")


def check_unchanged(table: Table, timeline: list[Instant], service: Service) -> None:
    """Refuse a clustering of file groups that were written since its plan. It would undo that."""
    if service.kind != "clustering":
        return
    for instant in (i for i in timeline if i.action == "replacecommit" and not i.pending):
        if table.replaced_groups(instant) & set(service.groups):
            raise RefusedError(f"{service} would bring back files that {instant.time} has replaced")
    commits = [i.time for i in timeline if i.action in ("commit", "deltacommit", "replacecommit")]

    def stands(instant_time: str) -> bool:  # One that was rolled back has left the timeline.
        return instant_time in commits or instant_time < min(commits)

    starts = {
        group: min((log_slice if _is_log(name) else base_file)(name)[2] for name in names)
        for group, names in service.groups.items()
    }
    planned, logs, later = set(service.inputs), [], []
    for name in (n for partition in {p for p, _ in starts} for n in table.sizes(partition, "*_*")):
        partition, file_id, instant_time = (log_slice if _is_log(name) else base_file)(name)
        if (partition, file_id) not in starts or instant_time < starts[partition, file_id]:
            continue
        if _is_log(name):
            logs += [] if name.endswith(".cdc") else [name]
        elif name not in planned and instant_time > starts[partition, file_id] and stands(instant_time):
            later.append(name)
    for name, blocks in table.blocks(logs).items():
        written = (b.instant_time for b in blocks if b.kind != "COMMAND_BLOCK" and stands(b.instant_time))
        if any(name not in planned or instant_time > service.time for instant_time in written):
            later.append(name)
    if later:
        raise RefusedError(f"{service} would lose {min(later)}, which was written after its plan")


def service_settings(table: Table, request: Request) -> dict[str, str]:
    """Return what Hudi needs in order to write the table's rows again, or refuse."""
    schema = table.schema()
    columns = [field["name"] for field in json.loads(table.schema(meta_fields=True))["fields"]]
    check_rewritable(table.properties, columns)
    if table.modified_below(".hoodie/.schema"):
        raise RefusedError("the table evolves its schema on read: let the writer run the plan")
    settings = {
        **DIRECT_MARKERS,
        "hoodie.avro.schema": schema,
        "hoodie.clustering.execution.strategy.class": CLUSTERING_STRATEGY,
        **dict.fromkeys(("hoodie.auto.commit", "hoodie.clean.async", "hoodie.archive.async"), "false"),
        **dict.fromkeys(("hoodie.clean.automatic", "hoodie.archive.automatic"), "false"),
    }
    if table.properties.get("hoodie.table.type") == "MERGE_ON_READ":
        modern = newest_table_version(table) >= 8
        settings.update(merge_settings(table.properties, request.hoodie_properties, columns, modern))
    return settings


def run_services(table: Table, request: Request) -> str:
    """Run the named compaction or clustering plans, oldest first, and none unless all are safe."""
    config = write_config(table, request, DIRECT_MARKERS)
    timeline = table.timeline()
    check_table(table, timeline)
    check_metadata_plans(table)
    kind = SERVICES[request.operation]
    services = list(filter(None, (find_service(table, timeline, kind, t) for t in sorted(request.instants))))
    if not services:
        return "already completed"
    settings = service_settings(table, request)
    for service in services:
        _stopped_attempt(table, timeline, request, service)
        check_inputs(table, timeline, service)
        check_unchanged(table, timeline, service)
    check_alone(table, timeline, config, request.min_idle_seconds)
    with writers_lock(table, config):  # A lock that cannot be had must stop the job before it writes.
        _unmark_metadata_logs(table)
    table.verify_checksums()  # Or a flipped bit would be written again under a checksum that fits it.
    for service in services:
        _run_service(table, config, request, service, settings)
    return f"completed {', '.join(map(str, services))}"


def _stopped_attempt(
    table: Table, timeline: list[Instant], request: Request, service: Service
) -> tuple[Target, Footprint] | None:
    target, outputs = find_target(table, timeline, service.time, service=True), _outputs(table, service)
    if target is None or target.write is None:
        raise RefusedError(f"the plan of {service} was removed while it was being checked")
    if target.write.state != "REQUESTED":
        _check_target_idle(table, target, request, outputs)
        return target, Footprint(outputs | requested_names(_stored_requests(table, target.rollback)), {})
    if target.rollback:
        raise RefusedError(f"rollback {target.rollback.time} is removing the plan of {service}")
    if outputs:
        raise RefusedError(
            f"an earlier attempt at {service} left {len(outputs)} files, such as {min(outputs)}, "
            "which readers would see once it completes: move them out of the table first"
        )
    return None


def _run_service(
    table: Table, config: Any, request: Request, service: Service, settings: dict[str, str]
) -> None:
    # This job holds the writers' lock itself, from its last checks to the commit. So the client gets none.
    own = {
        name: value
        for name, value in request.hoodie_properties.items()
        if not name.startswith(("hoodie.write.lock.", "hoodie.write.concurrency."))
    }
    bases = [name for name in service.inputs if not _is_log(name)]
    codec = table.compression(max(bases, key=lambda name: base_file(name)[2])) if bases else ""
    own = {"hoodie.parquet.compression.codec": codec or "gzip", **own}
    unlocked = write_config(table, replace(request, hoodie_properties=own), settings)

    # Hudi's own undoing goes by markers. A file that it missed would be read beside the new ones.
    attempt = _stopped_attempt(table, table.timeline(), request, service)
    if attempt:
        _roll_back_one(table, config, request, *attempt)
    with closing(table.hudi.client.SparkRDDWriteClient(engine_context(table), unlocked)) as client:
        before = table.timeline()
        if [i.state for i in before if i.time == service.time] != ["REQUESTED"]:
            raise RefusedError(f"another job has started {service}")
        heartbeat = client.getHeartbeatClient()
        heartbeat.start(service.time)
        try:
            result, commit = (_compact if service.kind == "compaction" else _cluster)(table, client, service)
            _write_files(table, result.getWriteStatuses())
            with writers_lock(table, config):
                _check_still_ours(table, config, service, before, result)
                commit()
        finally:
            heartbeat.stop(service.time)


def _write_files(table: Table, statuses: Any) -> None:
    # From Hudi 1.1 nothing is written until its result is asked for, and again each time unless that is kept.
    if not statuses.getStorageLevel().isValid():
        statuses.persist(table.jvm.org.apache.spark.api.java.StorageLevels.MEMORY_AND_DISK_SER)
    statuses.count()


def _compact(table: Table, client: Any, service: Service) -> tuple[Any, Callable[[], object]]:
    result = client.compact(service.time)
    outcome = result if newest_table_version(table) >= 9 else result.getCommitMetadata().get()
    return result, lambda: client.commitCompaction(
        service.time, outcome, table.hudi.common.util.Option.empty()
    )


def _cluster(table: Table, client: Any, service: Service) -> tuple[Any, Callable[[], object]]:
    # Hudi can write a clustering without committing it, but has no public way to commit it then.
    newest, services = newest_table_version(table), client.getTableServiceClient()
    name = "commitClustering" if newest >= 9 else "completeClustering"
    owner = services.getClass().getSuperclass()
    method = next((m for m in owner.getDeclaredMethods() if m.getName() == name), None)
    if method is None:
        raise FailedError(f"this build of Hudi has no {name}: let the writer run the plan")
    method.setAccessible(True)
    result = client.cluster(service.time, False)

    def commit() -> None:
        hoodie_table = table.hudi.table.HoodieSparkTable.create(client.getConfig(), engine_context(table))
        arguments = table.jvm.java.util.ArrayList()
        for argument in (
            result if newest >= 9 else result.getCommitMetadata().get(),
            hoodie_table,
            service.time,
        ):
            arguments.add(argument)
        if newest < 8:  # The record index is updated from these.
            statuses = table.hudi.data.HoodieJavaRDD.of(result.getWriteStatuses())
            arguments.add(table.hudi.common.util.Option.of(statuses))
        method.invoke(services, arguments.toArray())

    return result, commit


def _check_still_ours(
    table: Table, config: Any, service: Service, before: list[Instant], result: Any
) -> None:
    # A writer that takes up a running plan rolls it back first, and Hudi would commit the deleted files.
    timeline, known = table.timeline(), {i.time for i in before}
    new = [i for i in timeline if i.time not in known]
    undone = any(i.action == "rollback" and _rolls_back(table.plan(i), service.time) for i in new)
    if undone or [i.state for i in timeline if i.time == service.time] != ["INFLIGHT"]:
        if service.kind == "clustering":  # These would repeat the rows of the other job's files.
            own = {status.getStat().getPath() for status in result.getWriteStatuses().collect()}
            for name in own & _outputs(table, service):
                table.delete(name)
        raise FailedError(f"another job took over {service}, so this one committed nothing")
    try:
        if new and needs_solitude(table, config):
            raise RefusedError(
                f"{new[0].action} {new[0].time} began meanwhile, and no lock keeps its writer out"
            )
        check_table(table, timeline)
        check_unchanged(table, timeline, service)
    except RefusedError as error:
        raise FailedError(f"{service} was written and not committed: {error}") from error


OPERATIONS = {
    "rollback": roll_back,
    "clean": clean,
    "rebuild-metadata": rebuild_metadata,
    **dict.fromkeys(SERVICES, run_services),
}


def run(arguments: list[str]) -> tuple[str, str]:
    """Carry out one request, and return its outcome and the reason."""
    try:
        request = parse_request(arguments)
        builder = SparkSession.builder.appName(f"hudi-sentinel {request.operation}")
        spark = builder.config("spark.serializer", "org.apache.spark.serializer.KryoSerializer").getOrCreate()
        with _halting_at(request.deadline, spark):
            table = Table(spark, request.table_path)
            check_release(table)
            adopt_time_zone(table, request.writer_timezone)
            return "done", OPERATIONS[request.operation](table, request)
    except RefusedError as error:
        return "refused", str(error)
    except FailedError as error:
        return "failed", str(error)
    except Exception as error:  # The caller reads the outcome, whatever went wrong.
        traceback.print_exc()
        return "failed", _describe(error)


@contextmanager
def _halting_at(deadline: float, spark: SparkSession) -> Iterator[None]:
    # Past its deadline, another repair may hold the table. Hudi resumes whatever is cut short.
    def halt() -> None:
        _report("failed", "the deadline passed while the job ran")
        with suppress(Py4JError):
            spark.sparkContext._jvm.java.lang.Runtime.getRuntime().halt(EXIT_CODES["failed"])
        os._exit(EXIT_CODES["failed"])

    remaining = deadline - time.time()
    if not remaining > 0:
        raise RefusedError("the deadline passed before the job started")
    timer = threading.Timer(min(remaining, threading.TIMEOUT_MAX), halt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _report(outcome: str, reason: str) -> None:
    print(json.dumps({"outcome": outcome, "reason": reason}), flush=True)


def _describe(error: Exception) -> str:
    if not isinstance(error, Py4JJavaError):
        return f"{type(error).__name__}: {error}"[:1000]
    cause = error.java_exception
    while cause.getCause() is not None:
        cause = cause.getCause()
    return str(cause.toString())[:1000]


def main() -> None:
    """Run the job and report."""
    outcome, reason = run(sys.argv[1:])
    session = SparkSession.getActiveSession()
    if session and "--JOB_RUN_ID" not in sys.argv:  # Glue stops its own session.
        session.stop()
    _report(outcome, reason)
    if outcome != "done" and "--on-engine" in sys.argv:
        raise RepairError(f"job {outcome}: {' '.join(reason.split())}")
    if outcome != "done":  # Glue takes any exit, even with 0, for a failure.
        sys.exit(EXIT_CODES[outcome])


if __name__ == "__main__":
    main()
