"""One Hudi release in one JVM."""

import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from hudilab import listings, toolchain
from hudilab.table import Table

MERGE_ON_READ = {"hoodie.datasource.write.table.type": "MERGE_ON_READ", "hoodie.compact.inline": "false"}
NO_METADATA = {"hoodie.metadata.enable": "false"}
FILES_INDEX_ONLY = {
    "hoodie.metadata.index.column.stats.enable": "false",
    "hoodie.metadata.index.partition.stats.enable": "false",
}
NO_CLEAN = {"hoodie.clean.automatic": "false"}
CLUSTER_OSLO = {"hoodie.clustering.plan.strategy.partition.selected": "oslo"}
HEARTBEATS = {"hoodie.cleaner.policy.failed.writes": "LAZY"}

KEEP_ONE = {"hoodie.cleaner.policy": "KEEP_LATEST_FILE_VERSIONS", "hoodie.cleaner.fileversions.retained": "1"}
UNPARTITIONED = {"hoodie.datasource.write.partitionpath.field": ""}
VERSION_6 = {"hoodie.write.table.version": "6", "hoodie.write.auto.upgrade": "false"}


@dataclass(frozen=True)
class HeldWriter:
    """A writer that waits just before one change to storage."""

    step: str
    _gate: Any
    _thread: threading.Thread
    _errors: list[Exception]

    def finish(self) -> None:
        """Let the writer run to its end."""
        self._gate.release()
        self._thread.join()
        if self._errors:
            raise self._errors[0]


class Hudi:
    """Drives Hudi as its users do: through Spark's data source and the write client."""

    def __init__(self, release: str, timezone: str = "UTC") -> None:
        """Start the JVM. A process can run only one at a time."""
        self.release = release
        class_path = [*toolchain.class_path(), toolchain.bundle(release)]
        os.environ["TZ"] = timezone
        self.spark = (
            # Each held writer may occupy a task slot.
            SparkSession.builder.master("local[64]")
            .config("spark.driver.extraClassPath", os.pathsep.join(map(str, class_path)))
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.sql.extensions", "org.apache.spark.sql.hudi.HoodieSparkSessionExtension")
            .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.hudi.catalog.HoodieCatalog")
            .config("spark.sql.warehouse.dir", str(toolchain.WORK / "warehouse"))
            .getOrCreate()
        )
        os.environ["TZ"] = "UTC"
        self.jvm: Any = self.spark._jvm
        self.java: Any = self.jvm.org.apache.hudi

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        """End the JVM, and every writer held in it, with SIGKILL."""
        if isinstance(error, Py4JJavaError):
            error.add_note(str(error))  # Its text lives in the JVM.
        gateway: Any = SparkContext._gateway
        gateway.proc.send_signal(signal.SIGKILL)
        gateway.proc.wait()
        gateway.close()
        SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
        SparkSession._instantiatedSession = SparkSession._activeSession = None

    def write(self, table: Table, ids: Iterable[int], operation: str = "upsert", version: int = 0) -> None:
        """Write a new version of these rows. Even ids go to one partition, odd ids to another."""
        version = version or time.time_ns() // 10**6
        rows = self.spark.sql(
            f"select id, if(id % 2 = 0, 'lima', 'oslo') as city, {version}L as version "
            f"from (select explode(array({', '.join(map(str, ids))})) as id)"
        )
        writer = rows.write.format("hudi").options(**table.options)
        writer.option("hoodie.datasource.write.operation", operation).mode("append").save(table.uri)

    def rows(self, table: Table) -> list[tuple[int, str, int]]:
        """Read the latest snapshot, through the metadata table if the writer keeps one."""
        reader = self.spark.read.format("hudi")
        reader.option("hoodie.metadata.enable", table.options.get("hoodie.metadata.enable", "true"))
        rows = reader.load(table.uri).select("id", "city", "version").collect()
        return sorted((row.id, row.city, row.version) for row in rows)

    def call(self, table: Table, method: str, *arguments: object) -> Any:
        """Call one method of a write client that has the writer's settings."""
        meta_client = self.meta_client(table)
        resolver = self.java.common.table.TableSchemaResolver(meta_client)
        schema = resolver.getTableSchema if self.release >= "1.2" else resolver.getTableAvroSchema
        config = (
            self.java.config.HoodieWriteConfig.newBuilder()
            .withProps(meta_client.getTableConfig().getProps())
            .withProps(dict(table.options))
            .withSchema(schema(False).toString())
            .withPath(table.uri)
            .build()
        )
        context = self.java.client.common.HoodieSparkEngineContext(self.spark.sparkContext._jsc)
        client = self.java.client.SparkRDDWriteClient(context, config)
        try:
            return getattr(client, method)(*arguments)
        finally:
            client.close()

    def meta_client(self, table: Table) -> Any:
        """Open the table's timeline and properties."""
        hadoop = self.spark.sparkContext._jsc.hadoopConfiguration()
        builder = self.java.common.table.HoodieTableMetaClient.builder()
        conf = self.java.hadoop.fs.HadoopFSUtils.getStorageConfWithCopy(hadoop)
        return builder.setConf(conf).setBasePath(table.uri).build()

    def commits(self, table: Table) -> list[str]:
        """List the completed writes of the active timeline, oldest first."""
        timeline = self.meta_client(table).getCommitsTimeline().filterCompletedInstants()
        return [instant for instant, _, _ in self._instants(timeline)]

    def pending(self, table: Table) -> list[tuple[str, str, str]]:
        """List the time, action and state of each instant that Hudi sees as unfinished."""
        return self._instants(self.meta_client(table).getActiveTimeline().filterInflightsAndRequested())

    def _instants(self, timeline: Any) -> list[tuple[str, str, str]]:
        return [
            (
                i.getTimestamp() if self.release < "1" else i.requestedTime(),
                i.getAction(),
                i.getState().name(),
            )
            for i in timeline.getInstants()
        ]

    def schedule(self, table: Table, service: str) -> str:
        """Plan a `Compaction` or a `Clustering` without running it, and return its instant, if any."""
        eager = table.using({"hoodie.compact.inline.max.delta.commits": "1"})
        return str(self.call(eager, f"schedule{service}", self.java.common.util.Option.empty()).orElse(""))

    def compact(self, table: Table, instant: str) -> None:
        """Run a planned compaction to its end."""
        self.call(table, "compact", instant, *([True] if self.release >= "1.1" else []))

    def cluster(self, table: Table, instant: str) -> None:
        """Run a planned clustering to its end."""
        self.call(table, "cluster", instant, True)

    def metadata_mismatches(self, table: Table) -> list[str]:
        """List the files on which Hudi finds storage and the metadata table apart."""
        return listings.mismatches(self.spark, self.release, table.uri)

    def set_time_zone(self, zone: str) -> None:
        """Change the JVM's zone. Hudi waits rather than name an instant earlier than its last."""
        self.jvm.java.util.TimeZone.setDefault(self.jvm.java.util.TimeZone.getTimeZone(zone))

    def abandon(self, table: Table, work: Callable[[Table], object], pattern: str, count: int = 1) -> None:
        """Leave the table as a writer that stops for good at that step would, and keep the JVM."""
        # A held writer keeps its in-process locks, so it works on a copy.
        aside = table.copy(f"{table.name}-{time.time_ns()}")
        self.hold(aside, lambda: work(aside), pattern, count)
        aside.copy(table.name)

    def steps(self, table: Table, work: Callable[[], object]) -> list[str]:
        """Do the work, and return the changes that it made to the table's storage, in order."""
        gate = self.jvm.HoldingFileSystem.watch(table.name, "", 0)
        work()
        return str(gate.steps()).splitlines()

    def hold(self, table: Table, work: Callable[[], object], pattern: str, count: int = 1) -> HeldWriter:
        """Start the work, and stop it before its count-th step that matches the pattern."""
        gate = self.jvm.HoldingFileSystem.watch(table.name, pattern, count)
        errors: list[Exception] = []

        def run() -> None:
            try:
                work()
            except Exception as error:  # Raised by finish(); expected after the kill.
                errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while gate.heldAt() is None:
            thread.join(0.1)
            if not thread.is_alive():
                message = f"{table.name} ended before step {count} of {pattern!r}"
                raise RuntimeError(message) from next(iter(errors), None)
        return HeldWriter(gate.heldAt(), gate, thread, errors)


def completing(action: str) -> str:
    """Match the step that completes an instant of the data table."""
    return rf"^create \.hoodie/(timeline/)?[\d_]+\.{re.escape(action)}$"


COMPLETING = f"{completing('commit')}|{completing('deltacommit')}"

# Matches a writer's first step in the metadata table. From Hudi 1.1 that precedes its data files.
ENTERING_METADATA = r"^create \.hoodie/metadata/\.hoodie/.*requested"

# Matches the step that completes the metadata table's commit, by when all data files are written.
COMPLETING_METADATA = completing("deltacommit").replace(r"\.hoodie/", r"\.hoodie/metadata/\.hoodie/")
