package check

import (
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
)

// The table versions of the Hudi releases in which something that advice names first appears.
const (
	hudi09  = 2 // locks, empty commits, HoodieFlinkCompactor, HoodieClusteringJob's --mode
	hudi010 = 3 // hoodie.archive.automatic, table recover-configs
	hudi011 = 4 // HoodieCompactor's --mode, marker delete; an unusable rollback plan is dropped
	hudi012 = 5 // the SQL procedures, HoodieFlinkClusteringJob
)

// from returns text if the table's release is at least that new, and otherwise older.
func (f *Facts) from(version int, text, older string) string {
	if f.Properties.Version >= version {
		return text
	}
	return older
}

// hudiTool names a SQL procedure or, for a release that lacks it, the command of hudi-cli.
func (f *Facts) hudiTool(procedure, command string) string {
	return f.from(hudi012, "Hudi's `"+procedure+"` procedure", "`"+command+"` in hudi-cli")
}

func (f *Facts) fullCleanSetting() string {
	return f.from(hudi.Version1x, "`hoodie.clean.incremental.enabled=false`", "`hoodie.cleaner.incremental.mode=false`")
}

// flinkWrites reports whether the table's writer is taken for Flink.
func (f *Facts) flinkWrites() bool {
	return f.Settings.Writer == config.WriterFlink || f.FlinkSign != "" && f.Settings.Writer != config.WriterSpark
}
