// Package config reads settings from flags, the environment and the config file.
package config

import "hudi-sentinel/internal/storage"

// Settings are the resolved settings of one table.
type Settings struct {
	Location  storage.Location
	TableName string // empty means the table's own hoodie.table.name
	GlueTable string // [CATALOG_ID:]DATABASE.TABLE, or empty; see Glue
	Owner     string
	Labels    map[string]string

	AWSRegion            string
	EndpointURL          string
	CredentialsSecretARN string
	RoleARN              string
	ExternalID           string
	RequesterPays        bool
	MaxRequestsPerSecond float64 // 0 means no limit

	InflightTimeoutHours  float64
	MaxCleanIntervalHours float64
	MaxCommitsSinceClean  int
	// At most one of the three retentions is set; none means inferred.
	MaxRetainedVersions int
	RetainCommits       int
	RetainHours         float64
	MaxBloatPercent     float64
	MaxUncleanedMB      float64
	MaxStalenessHours   float64 // 0 means off
	MaxPlanWaitHours    float64 // a service plan that waits longer is stalled
	MaxSavepointAgeDays float64
	MaxLogFilesPerSlice int
	VerifyMB            float64 // 0 means off
	UniqueKeys          string
	Writer              string // WriterSpark, WriterFlink, or empty to tell from storage
	WriterTimezone      string
	HoodieProperties    map[string]string // the writer's Hudi settings, its lock among them

	AlertOnAnomalies        bool
	AlertReminderHours      float64 // 0 means no reminders
	FailOnCriticalAnomalies bool
	PageOn                  string            // the mildest severity that pages, or "never"
	WeeklyDigest            string            // a weekday in lower case, or "off"
	DormantAfterDays        float64           // 0 means never
	Severity                map[string]string // by finding code; see SeverityOverrides

	TriggerRollbackFlow     bool
	TriggerServiceFlow      bool
	TriggerCleanFlow        bool
	RollbackApproval        string
	RollbackStateMachineARN string

	// LastGood says that these come from the last good config, so no repair may start:
	// the edit that broke the config may have been meant to switch repairs off.
	LastGood bool
}

// Values of Settings.Writer.
const (
	WriterSpark = "spark"
	WriterFlink = "flink"
)

// Values of Settings.UniqueKeys.
const (
	UniqueAuto      = "auto"
	UniquePartition = "partition"
	UniqueGlobal    = "global"
	UniqueOff       = "off"
)

// Values of Settings.RollbackApproval.
const (
	ApprovalUnlessProvenDead = "unless-proven-dead"
	ApprovalAlways           = "always"
	ApprovalNever            = "never"
)

// Defaults returns the built-in settings.
func Defaults() Settings {
	return Settings{
		MaxRequestsPerSecond:  1000,
		InflightTimeoutHours:  4,
		MaxCleanIntervalHours: 24,
		MaxCommitsSinceClean:  10,
		MaxBloatPercent:       20,
		MaxUncleanedMB:        100,
		MaxPlanWaitHours:      168,
		MaxSavepointAgeDays:   30,
		MaxLogFilesPerSlice:   100,
		VerifyMB:              128,
		UniqueKeys:            UniqueAuto,
		AlertOnAnomalies:      true,
		AlertReminderHours:    24,
		PageOn:                "critical",
		WeeklyDigest:          "off",
		DormantAfterDays:      30,
		RollbackApproval:      ApprovalUnlessProvenDead,
	}
}

// HasRetention reports whether the user has said what the writer's cleaner retains.
func (s Settings) HasRetention() bool {
	return s.RetainCommits > 0 || s.RetainHours > 0 || s.MaxRetainedVersions > 0
}
