"""The Spark job's pure functions. These tests need only Python."""

import contextlib
import io
import json
import posixpath
import random
import sys
import unittest
from typing import Any
from unittest.mock import Mock, patch

with patch.dict(sys.modules, {name: Mock() for name in ("py4j", "py4j.protocol", "pyspark", "pyspark.sql")}):
    import hudi_repair as job

TABLE = "s3a://lake/orders"
FAILED, OLDER = "20260301100000000", "20260228090000000"


def request(*arguments: str) -> job.Request:
    return job.parse_request(["--table-path", TABLE, "--operation", *arguments])


class CommandLine(unittest.TestCase):
    def test_instants_come_newest_first_and_once(self) -> None:
        got = request("rollback", "--instants", f"{OLDER}, {FAILED},,{OLDER}")
        self.assertEqual(got.instants, [FAILED, OLDER])

    def test_glues_own_arguments_are_ignored(self) -> None:
        self.assertEqual(request("clean", "--JOB_ID", "j", "--job-bookmark-option", "x"), request("clean"))

    def test_retention_is_set_under_old_and_new_names_and_rounded_up(self) -> None:
        want = {
            "hoodie.cleaner.policy": "KEEP_LATEST_BY_HOURS",
            "hoodie.cleaner.hours.retained": "2",
            "hoodie.clean.policy": "KEEP_LATEST_BY_HOURS",
            "hoodie.clean.hours.retained": "2",
        }
        self.assertEqual(request("clean", "--retention", "hours=1.2").retention, want)

    def test_properties_become_javas_text(self) -> None:
        got = request("clean", "--hoodie-properties", '{"a": true, "b": 3, "c": "x"}')
        self.assertEqual(got.hoodie_properties, {"a": "true", "b": "3", "c": "x"})

    def test_each_mistake_is_named(self) -> None:
        for why, arguments in {
            "needs --instants": ["rollback"],
            "a compaction needs": ["compact"],
            "14 to 20 digits": ["rollback", "--instants", "../1"],
            "invalid choice": ["restore"],
            "not 'commits=0'": ["clean", "--retention", "commits=0"],
            "not 'versions=1.5'": ["clean", "--retention", "versions=1.5"],
            "0 or more": ["clean", "--min-idle-seconds", "nan"],
            "JSON object": ["clean", "--hoodie-properties", '{"a": null}'],
        }.items():
            with self.subTest(why), self.assertRaisesRegex(job.FailedError, why):
                request(*arguments)

    def test_broken_properties_are_not_repeated(self) -> None:
        with self.assertRaises(job.FailedError) as caught:
            request("clean", "--hoodie-properties", '{"password": "hunter2"')
        self.assertNotIn("hunter2", str(caught.exception))

    def test_a_mistake_is_the_last_line_and_the_exit_code(self) -> None:
        output = io.StringIO()
        with (
            patch.object(sys, "argv", ["job", "--table-path", TABLE, "--operation", "rollback"]),
            contextlib.redirect_stdout(output),
            self.assertRaises(SystemExit) as caught,
        ):
            job.main()
        self.assertEqual(caught.exception.code, 1)
        want = {"outcome": "failed", "reason": "a rollback needs --instants"}
        self.assertEqual(json.loads(output.getvalue()), want)

    def test_on_an_engine_the_reason_is_an_exception_of_one_line(self) -> None:
        with (
            patch.object(sys, "argv", ["job", "--on-engine", "true"]),
            patch.object(job, "run", return_value=("refused", "two\nlines")),
            contextlib.redirect_stdout(io.StringIO()),
            self.assertRaisesRegex(job.RepairError, "^job refused: two lines$"),
        ):
            job.main()


class StoredPlans(unittest.TestCase):
    def test_paths_are_told_from_their_look_alikes(self) -> None:
        for path, inside in {
            "s3a://lake/orders/a/f": True,
            "//lake/orders/a/f": True,
            "/orders/a/f": True,
            "a/f": True,
            "s3://lake/orders_v2/f": False,
            "s3://other/orders/f": False,
            "//other/orders/f": False,
            "//orders/f": False,
            "s3://lake/orders/../f": False,
            "file:/orders/f": False,
            "../f": False,
        }.items():
            with self.subTest(path):
                self.assertEqual(job.is_inside(path, "s3://lake/orders"), inside)

    def test_azure_has_several_names_for_one_container(self) -> None:
        for path, inside in {
            "wasbs://lake@acme.blob.core.windows.net/orders/f": True,
            "//lake@acme.dfs.core.windows.net/orders/f": True,
            "abfs://other@acme.dfs.core.windows.net/orders/f": False,
            "abfss://lake@other.dfs.core.windows.net/orders/f": False,
        }.items():
            with self.subTest(path):
                self.assertEqual(job.is_inside(path, "abfss://lake@acme.dfs.core.windows.net/orders"), inside)

    def test_every_path_of_a_plan_is_found(self) -> None:
        plan = {
            "RollbackRequests": [
                {"partitionPath": "a", "filesToBeDeleted": ["b"], "logBlocksToBeDeleted": {"c": 1}},
                {"partitionPath": "d", "filesToBeDeleted": [], "logBlocksToBeDeleted": None},
            ],
            "filePathsToBeDeletedPerPartition": {"p": [{"filePath": "e"}]},
            "filesToBeDeletedPerPartition": {"p": ["f"]},
            "partitionsToBeDeleted": ["g"],
        }
        self.assertEqual(list(job.planned_paths(plan)), ["a", "b", "c", "d", "e", "p/f", "g"])


class RollbackPlans(unittest.TestCase):
    def test_markers_and_listings_name_a_file_alike(self) -> None:
        requests: list[dict[str, Any]] = [
            {"partitionPath": "y=1/m=2", "filesToBeDeleted": [f"{TABLE}/y=1/m=2/base"]},
            {"partitionPath": "y=1/m=2", "filesToBeDeleted": ["//lake/orders/y=1/m=2/base"]},
            {"partitionPath": "", "filesToBeDeleted": [], "logBlocksToBeDeleted": {".log": 1}},
            {"partitionPath": "", "logBlocksToBeDeleted": {f"{TABLE}/.log": 1}},
        ]
        self.assertEqual(job.requested_names(requests), {"y=1/m=2/base", ".log"})

    def test_a_logs_name_gives_its_slice(self) -> None:
        for log, want in {
            f"a/b/.f-0_{OLDER}.log.2_0-1-2": ("a/b", "f-0", OLDER),
            f".f_g_{OLDER}.log.1": ("", "f_g", OLDER),
            f"x.log.y/.f_{OLDER}.log.1_1-0-1.cdc": ("x.log.y", "f", OLDER),
        }.items():
            with self.subTest(log):
                self.assertEqual(job.log_slice(log), want)

    def test_a_slice_gets_one_request_and_no_size_of_zero(self) -> None:
        first, second, base = (
            f".f_{OLDER}.log.1_0-1-1",
            f".f_{OLDER}.log.2_0-1-1",
            f"g_0-1-1_{FAILED}.parquet",
        )
        footprint = job.Footprint({f"p/{base}"}, {f"p/{first}": 900, f"p/{second}": 0})
        want = [("p", "", "", [f"{TABLE}/p/{base}"], {}), ("p", "f", OLDER, [], {first: 900, second: 1})]
        self.assertEqual(job.plan_requests(footprint, TABLE), want)

    def test_a_stored_plan_names_exactly_its_footprint(self) -> None:
        # Otherwise every resumed rollback would replace its plan.
        rng = random.Random(1)
        fields = ("partitionPath", "fileId", "latestBaseInstant", "filesToBeDeleted", "logBlocksToBeDeleted")

        def some(name: str) -> set[str]:
            folders = rng.choices(["", "a", "a/b", "a b", "é=ü"], k=rng.randrange(6))
            return {posixpath.join(f, name.format(rng.randrange(3), rng.randrange(3))) for f in folders}

        for _ in range(200):
            logs = dict.fromkeys(some(f".f{{}}_{OLDER}.log.{{}}_0-1-1"), 5)
            footprint = job.Footprint(some(f"g{{}}_{{}}-1-1_{FAILED}.parquet"), logs)
            stored = [dict(zip(fields, r, strict=True)) for r in job.plan_requests(footprint, TABLE)]
            self.assertEqual(job.requested_names(stored), footprint.names)
            paths = job.planned_paths({"RollbackRequests": stored})
            self.assertEqual([path for path in paths if not job.is_inside(path, TABLE)], [])


def clustering(
    file_id: str = "f-0", table: str = TABLE, strategy: str = job.CLUSTERING_STRATEGY
) -> dict[str, Any]:
    one = {"partitionPath": "p", "fileId": file_id, "dataFilePath": f"{table}/p/base", "deltaFilePaths": []}
    return {
        "clusteringPlan": {"inputGroups": [{"slices": [one]}], "strategy": {"strategyClassName": strategy}}
    }


class ServicePlans(unittest.TestCase):
    def test_both_kinds_name_their_inputs_relative_to_the_table(self) -> None:
        operations = [
            {"partitionPath": "", "fileId": "f", "dataFilePath": None, "deltaFilePaths": [".log"]},
            {"partitionPath": "a/b", "fileId": "g", "dataFilePath": "base", "deltaFilePaths": [".log"]},
        ]
        compaction = job.parse_service("compaction", FAILED, {"operations": operations}, TABLE)
        self.assertEqual(compaction.inputs, [".log", "a/b/.log", "a/b/base"])
        random_id = "00001a2b-0000-0"
        got = job.parse_service("clustering", FAILED, clustering(random_id), TABLE)
        self.assertEqual(got.groups, {("p", random_id): {"p/base"}})

    def test_a_plan_that_needs_its_writer_is_refused(self) -> None:
        for why, plan in {
            "is empty": {},
            "outside": clustering(table="s3://lake/original"),
            "com.example.Own": clustering(strategy="com.example.Own"),
            "bucket index": clustering("00000001-9c1f-0"),
        }.items():
            with self.subTest(why), self.assertRaisesRegex(job.RefusedError, why):
                job.parse_service("clustering", FAILED, plan, TABLE)

    def test_a_base_files_name_gives_its_slice(self) -> None:
        self.assertEqual(job.base_file(f"a_b/f-0_0-1-2_{OLDER}.parquet"), ("a_b", "f-0", OLDER))


PAYLOAD, ORDERING = "hoodie.compaction.payload.class", "hoodie.table.precombine.field"
VERSION_6 = {"hoodie.table.version": "6", PAYLOAD: "org.apache.hudi.common.model.DefaultHoodieRecordPayload"}


class Merging(unittest.TestCase):
    def test_the_tables_ordering_field_replaces_hudis_default(self) -> None:
        stored, given = {**VERSION_6, ORDERING: "at"}, {"hoodie.datasource.write.precombine.field": "at"}
        got = job.merge_settings(stored, given, ["at", "ts"], modern=False)
        self.assertEqual(got["hoodie.payload.ordering.field"], "at")

    def test_a_column_named_ts_matters_only_where_hudi_would_order_by_it(self) -> None:
        overwrite = {**VERSION_6, PAYLOAD: "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"}
        self.assertEqual(job.merge_settings(overwrite, {}, ["ts"], modern=False), {})
        self.assertEqual(job.merge_settings(VERSION_6, {}, ["at"], modern=False), {})
        with self.assertRaisesRegex(job.RefusedError, "column ts"):
            job.merge_settings(VERSION_6, {}, ["ts"], modern=False)

    def test_a_merge_that_readers_would_not_make_is_refused(self) -> None:
        cases: dict[str, tuple[dict[str, str], dict[str, str], bool]] = {
            "com.example.Sum": ({PAYLOAD: "com.example.Sum"}, {}, False),
            "its own code": ({"hoodie.compaction.record.merger.strategy": "1897ef5f"}, {}, False),
            "go by 'at'": ({ORDERING: "at"}, {"hoodie.payload.ordering.field": "id"}, False),
            "payload.class to 'Other'": ({}, {"hoodie.datasource.write.payload.class": "Other"}, False),
            "Hudi 0.x made": ({}, {}, True),
            "Hudi 1.x made": ({"hoodie.table.initial.version": "6"}, {}, False),
        }
        for why, (stored, given, modern) in cases.items():
            with self.subTest(why), self.assertRaisesRegex(job.RefusedError, why):
                job.merge_settings({**VERSION_6, **stored}, given, [], modern)

    def test_rows_that_only_the_writer_can_write_again_are_refused(self) -> None:
        job.check_rewritable({"hoodie.table.base.file.format": "PARQUET"}, ["id"])
        for why, (stored, column) in {
            "Parquet": ({"hoodie.table.base.file.format": "ORC"}, "id"),
            "its keys": ({"hoodie.populate.meta.fields": "false"}, "id"),
            "bootstrapped": ({"hoodie.bootstrap.base.path": "s3://old"}, "id"),
            "change log": ({}, "_hoodie_operation"),
        }.items():
            with self.subTest(why), self.assertRaisesRegex(job.RefusedError, why):
                job.check_rewritable(stored, [column])


class TimeZones(unittest.TestCase):
    def test_only_a_steady_lag_of_whole_quarter_hours_is_another_zone(self) -> None:
        for why, (lags, want) in {
            "no instants": ([], 0),
            "the right zone": ([0.4, 12.0], 0),
            "India": ([19801.0, 19830.0], 19800),
            "west": ([-3599.0], -3600),
            "a slow writer": ([3600.0, 1.0], 0),
            "a copy": ([3900.0, 3890.0], 0),
            "a copy made two days later": ([48 * 3600.0], 0),
        }.items():
            with self.subTest(why):
                self.assertEqual(job.zone_offset(lags), want)


if __name__ == "__main__":
    unittest.main()
