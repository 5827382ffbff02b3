package cli

import (
	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// failures explain why a table can have no verdict, in the form of a finding's page.
var failures = []check.Check{
	failure(report.FailureNoTable, "There is no Hudi table at the location",
		"Nothing is stored under `.hoodie/` there, or the bucket does not exist. The location is mistyped, or the table was dropped or moved. A name whose table was retired or renamed reads the same.",
		"`hudi-sentinel discover FOLDER` lists the tables below a folder. If the table is gone on purpose, `hudi-sentinel retire NAME --reason TEXT` ends its alerts. If it is not, treat it as deleted data, and stop its writers before they create an empty table."),
	failure(report.FailureAccessDenied, "The audit may not read the table",
		"Storage refused a request. An audit needs to list and get the table's objects, and to decrypt with their KMS key. The table itself may be sound. If many tables fail at once, look for a changed bucket policy, key policy or role.",
		"Grant those permissions to the stack's AuditRoleArn, or to the table's `role_arn`. For another account's Requester Pays bucket, set `requester_pays`. `hudi-sentinel doctor` says which tables are refused."),
	failure(report.FailureUnreadable, "The table could not be read",
		"Storage did not answer, or sent garbled bytes, or the table changed faster than it could be read, or its timeline is not where its version puts it. The failure's message names the cause.",
		"Audit it again, since most of these pass. If it repeats, `hudi-sentinel status NAME` gives the cause and its own next step."),
	failure(report.FailureUnsupported, "The table's version is newer than this release knows",
		"A writer upgraded the table to a `hoodie.table.version` whose layout this release cannot judge, and it does not guess.",
		"Upgrade hudi-sentinel. Do not edit the version in hoodie.properties."),
	failure(report.FailureTimeLimit, "The audit ran out of time",
		"The table could not be read within the function's time or `--timeout`. That is usually a full audit of a table with very many files.",
		"Give the function more memory, which adds CPU, or raise `max_requests_per_second`. Or run this table's full audits with `hudi-sentinel run`, which has no limit unless you set one."),
	failure(report.FailureMemoryLimit, "The audit ran out of memory",
		"The table's listing or one of its files did not fit the audit's memory, or the function was killed before it could store a result.",
		"Give the function more memory, or raise `--max-memory-mb`. Tables that one command audits together share that limit."),
	failure(report.FailureNameConflict, "The name does not stand for one audited table",
		"Several tables appeared together under this name, or two were given it by `table_name`, so it opens no gate. Each of them keeps its own verdict under a longer name. A name reads the same until the first audit of a table that was just found, or that it was just given to.",
		"`hudi-sentinel status NAME` lists the tables and the names to use. To give the short name to one of them, set its `table_name`."),
	failure(report.FailureRestoring, "Hudi is restoring the table to a savepoint",
		"While a restore runs, the table is between two states and Hudi refuses writes. This sends no alert.",
		"Wait for the restore to finish. One that has stopped becomes the finding `rollback-stalled`."),
	failure(report.FailureSettings, "The table's storage could not be opened",
		"The settings that lead to the table do not work, so no request was made.",
		"For S3, check the AWS profile, and the table's `role_arn`, `credentials_secret_arn` and `endpoint_url`. For GCS and Azure, check [their credentials](clouds.md#credentials)."),
	failure(render.CauseExpired, "No audit has renewed the record",
		"A record is valid for three intervals of the schedule, or three times `run --every`. After that its gate is shut, whatever the last audit found.",
		"`hudi-sentinel run NAME` renews one record. `hudi-sentinel doctor --stack NAME` says why a stack's audits have stopped."),
}

func failure(kind report.FailureKind, title, means, remedy string) check.Check {
	return check.Check{Code: string(kind), Title: title, Explanation: means + "\n\n" + remedy}
}
