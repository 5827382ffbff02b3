package config

import "strings"

// EnvPrefix starts the name of every environment variable.
const EnvPrefix = "HUDI_SENTINEL_"

// Group is a heading of docs/settings.md, and a set of flags that a command may offer.
type Group string

// Groups of settings.
const (
	GroupTable      Group = "Table"
	GroupAccess     Group = "Access to the lake"
	GroupThresholds Group = "Thresholds"
	GroupWriter     Group = "The writer"
	GroupAlerts     Group = "Alerts"
	GroupRepairs    Group = "Repairs"
)

// Keys that other code in this package treats specially.
const (
	keyLocation       = "location"
	keyBucket         = "storage_bucket"
	keyPrefix         = "table_prefix"
	keyTableName      = "table_name"
	keyGlueTable      = "glue_table"
	keyRetainVersions = "max_retained_versions"
	keyRetainCommits  = "retain_commits"
	keyRetainHours    = "retain_hours"
	keyExternalID     = "external_id"
	keyCleanFlow      = "trigger_clean_flow"
)

func namesOneTable(key string) bool {
	return key == keyLocation || key == keyBucket || key == keyPrefix || key == keyTableName || key == keyGlueTable
}

// Upper bounds that keep durations and counts from overflowing.
const (
	maxHours = 100 * 365 * 24
	maxCount = 1_000_000_000
)

// setting is one row of the table that drives the file, the flags, the
// environment, the JSON Schema and the docs.
type setting struct {
	key   string
	group Group
	kind  kind
	unset string // what having no value means, where that is not a value
	help  string
}

func (s *setting) flag() string { return strings.ReplaceAll(s.key, "_", "-") }

func envName(key string) string { return EnvPrefix + strings.ToUpper(key) }

var settings = []*setting{
	{keyLocation, GroupTable, text{}, "",
		"where the table is: s3://bucket/prefix, a gs:// or abfss:// location, or a folder"},
	{keyBucket, GroupTable, text{}, "",
		"with table_prefix, another way to give the location"},
	{keyPrefix, GroupTable, text{}, "",
		"the table's prefix in storage_bucket; / for the bucket's root"},
	{keyTableName, GroupTable, text{func(s *Settings) *string { return &s.TableName }, checkName}, "its hoodie.table.name",
		"the table's name in records and alerts"},
	{keyGlueTable, GroupTable, text{func(s *Settings) *string { return &s.GlueTable }, checkGlueTable}, "from discovery",
		"the table's entry in the Glue catalog, as database.table or catalog_id:database.table; gives its qualified_name, and full audits compare the table with it"},
	{"owner", GroupTable, text{func(s *Settings) *string { return &s.Owner }, checkName}, "",
		"the team that owns the table; routes its alerts"},
	{"labels", GroupTable, pairs{func(s *Settings) *map[string]string { return &s.Labels }, checkLabel}, "",
		"labels that alerts carry as attributes"},

	{"aws_region", GroupAccess, text{func(s *Settings) *string { return &s.AWSRegion }, checkRegion}, "the SDK's",
		"the region of the lake's bucket"},
	{"endpoint_url", GroupAccess, text{func(s *Settings) *string { return &s.EndpointURL }, checkEndpoint}, "the SDK's",
		"an S3-compatible endpoint, such as MinIO or Ceph; addressed by path"},
	{"credentials_secret_arn", GroupAccess, text{func(s *Settings) *string { return &s.CredentialsSecretARN }, arnOf("secretsmanager", "secret:")}, "the SDK's",
		"a Secrets Manager secret with the lake's key, as JSON: access_key_id, secret_access_key and perhaps session_token"},
	{"role_arn", GroupAccess, text{func(s *Settings) *string { return &s.RoleARN }, arnOf("iam", "role/")}, "",
		"a role to assume for reading a lake in another account"},
	{keyExternalID, GroupAccess, text{func(s *Settings) *string { return &s.ExternalID }, nil}, "",
		"the external id that role_arn asks for"},
	{"requester_pays", GroupAccess, boolean{func(s *Settings) *bool { return &s.RequesterPays }}, "",
		"agree to pay for requests to another account's Requester Pays bucket"},
	{"max_requests_per_second", GroupAccess, number{func(s *Settings) *float64 { return &s.MaxRequestsPerSecond }, span{max: 1e6, zero: true, word: "off"}}, "",
		"the limit on one audit's or sweep's requests to storage"},

	{"inflight_timeout_hours", GroupThresholds, number{func(s *Settings) *float64 { return &s.InflightTimeoutHours }, span{max: maxHours}}, "",
		"a pending instant that is idle for this long is reported"},
	{"max_clean_interval_hours", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxCleanIntervalHours }, span{max: maxHours}}, "",
		"with cleanable files, a clean is overdue after this long"},
	{"max_commits_since_clean", GroupThresholds, integer{func(s *Settings) *int { return &s.MaxCommitsSinceClean }, span{max: maxCount}}, "",
		"with cleanable files, a clean is overdue after this many commits"},
	{"max_bloat_percent", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxBloatPercent }, span{max: 100, zero: true}}, "",
		"a larger uncleaned share of the table is bloat"},
	{"max_uncleaned_mb", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxUncleanedMB }, span{max: 1e12, zero: true}}, "",
		"more uncleaned MiB than this is bloat, if also above 1% of the table"},
	{"max_staleness_hours", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxStalenessHours }, span{max: maxHours, zero: true, word: "off"}}, "off",
		"a table with no data written for this long is stale; while it is off, the table's own rhythm decides"},
	{"max_plan_wait_hours", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxPlanWaitHours }, span{max: maxHours}}, "",
		"a scheduled compaction or clustering that waits longer is stalled"},
	{"max_savepoint_age_days", GroupThresholds, number{func(s *Settings) *float64 { return &s.MaxSavepointAgeDays }, span{max: maxHours / 24}}, "",
		"an older savepoint is reported"},
	{"max_log_files_per_slice", GroupThresholds, integer{func(s *Settings) *int { return &s.MaxLogFilesPerSlice }, span{max: maxCount}}, "",
		"more log files in one file slice are a compaction backlog"},

	{"verify_mb", GroupThresholds, number{func(s *Settings) *float64 { return &s.VerifyMB }, span{max: 1e9, zero: true, word: "off"}}, "",
		"the MiB of data files that one full audit may read, to find corrupt files and duplicate keys"},
	{"unique_keys", GroupThresholds, choice{func(s *Settings) *string { return &s.UniqueKeys }, []string{UniqueAuto, UniquePartition, UniqueGlobal, UniqueOff}}, "",
		"where a record key must be unique; auto means in its partition, if every known write was an upsert or a delete"},

	{keyRetainCommits, GroupWriter, integer{func(s *Settings) *int { return &s.RetainCommits }, span{max: maxCount, word: "inferred"}}, "inferred",
		"the commits that the cleaner retains (KEEP_LATEST_COMMITS)"},
	{keyRetainHours, GroupWriter, number{func(s *Settings) *float64 { return &s.RetainHours }, span{max: maxHours, word: "inferred"}}, "inferred",
		"the hours that the cleaner retains (KEEP_LATEST_BY_HOURS)"},
	{keyRetainVersions, GroupWriter, integer{func(s *Settings) *int { return &s.MaxRetainedVersions }, span{max: maxCount, word: "inferred"}}, "inferred",
		"the file versions that the cleaner retains (KEEP_LATEST_FILE_VERSIONS)"},
	{"writer", GroupWriter, choice{func(s *Settings) *string { return &s.Writer }, []string{WriterSpark, WriterFlink}}, "from storage",
		"the engine that writes the table"},
	{"writer_timezone", GroupWriter, text{func(s *Settings) *string { return &s.WriterTimezone }, checkTimezone}, "",
		"the writer's time zone, such as Europe/Paris; needed to repair a table whose instants are in local time"},
	{"hoodie_properties", GroupWriter, pairs{func(s *Settings) *map[string]string { return &s.HoodieProperties }, checkHoodieProperty}, "",
		"the writer's Hudi settings that a repair must share, its lock provider above all"},

	{"alert_on_anomalies", GroupAlerts, boolean{func(s *Settings) *bool { return &s.AlertOnAnomalies }}, "",
		"alert on warnings and critical verdicts; a failed audit alerts regardless"},
	{"alert_reminder_hours", GroupAlerts, number{func(s *Settings) *float64 { return &s.AlertReminderHours }, span{max: maxHours, zero: true, word: "off"}}, "",
		"repeat an open alert after this long"},
	{"severity", GroupAlerts, pairs{func(s *Settings) *map[string]string { return &s.Severity }, checkSeverity}, "",
		"finding codes, each with the severity that it gets here: info, warning or critical"},
	{"page_on", GroupAlerts, choice{func(s *Settings) *string { return &s.PageOn }, []string{"critical", "unknown", "warning", "never"}}, "",
		"the mildest severity that opens a PagerDuty incident"},
	{"weekly_digest", GroupAlerts, choice{func(s *Settings) *string { return &s.WeeklyDigest }, strings.Fields("off monday tuesday wednesday thursday friday saturday sunday")}, "",
		"the day, in UTC, on which the table's owner gets a digest of the week"},
	{"dormant_after_days", GroupAlerts, number{func(s *Settings) *float64 { return &s.DormantAfterDays }, span{max: maxHours / 24, zero: true, word: "off"}}, "",
		"a table with no write for this long sends no reminders, and pages only for new damage"},
	{"fail_on_critical_anomalies", GroupAlerts, boolean{func(s *Settings) *bool { return &s.FailOnCriticalAnomalies }}, "",
		"a direct invoke or webhook call fails on a critical or UNKNOWN verdict, after storing and alerting"},

	{"trigger_rollback_flow", GroupRepairs, boolean{func(s *Settings) *bool { return &s.TriggerRollbackFlow }}, "",
		"start the rollback workflow for writes that are safe to roll back"},
	{"rollback_approval", GroupRepairs, choice{func(s *Settings) *string { return &s.RollbackApproval }, []string{ApprovalUnlessProvenDead, ApprovalAlways, ApprovalNever}}, "",
		"when a person must approve a rollback; an expired heartbeat proves a writer dead"},
	{keyCleanFlow, GroupRepairs, boolean{func(s *Settings) *bool { return &s.TriggerCleanFlow }}, "",
		"run Hudi's cleaner when it is overdue; needs a retention that you have set"},
	{"trigger_service_flow", GroupRepairs, boolean{func(s *Settings) *bool { return &s.TriggerServiceFlow }}, "",
		"run a compaction or clustering plan that has stalled"},
	{"rollback_state_machine_arn", GroupRepairs, text{func(s *Settings) *string { return &s.RollbackStateMachineARN }, arnOf("states", "stateMachine:")}, "the stack's",
		"a state machine of your own to start for rollbacks"},
}

var settingByKey = func() map[string]*setting {
	index := make(map[string]*setting, len(settings))
	for _, s := range settings {
		index[s.key] = s
	}
	return index
}()
