package check

import (
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
)

// The table versions of the Hudi releases in which something that advice names first appears.
const (
	hudi09  = 2 // locks, empty commits, HoodieFlinkCompactor, HoodieClusteringJob's --mode
	hudi010 = 3 // hoodie.archive.automatic, table recover-configs; a clustering keeps commit times
	hudi011 = 4 // HoodieCompactor's --mode, marker delete; an unusable rollback plan is dropped
	hudi012 = 5 // the SQL procedures, HoodieFlinkClusteringJob
	hudi014 = 6 // the record index; a clustering can pass over a lone file
	hudi11  = 9 // a record index for each partition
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

type engine int

const (
	spark engine = iota
	streamer
	flink
)

// engine guesses, from what has been read anyway, whose settings to advise. Spark never chooses an Avro key generator.
func (f *Facts) engine() engine {
	generator := f.Properties.Get("hoodie.table.keygenerator.class") + f.Properties.Get("hoodie.table.keygenerator.type")
	if f.flinkWrites() || f.Settings.Writer != config.WriterSpark && strings.Contains(strings.ToLower(generator), "avro") {
		return flink
	}
	for key := range f.lastWrite().Extra {
		if strings.HasPrefix(strings.TrimPrefix(key, "delta"), "streamer.checkpoint.") {
			return streamer
		}
	}
	return spark
}
