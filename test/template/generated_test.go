package template

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the generated blocks of template.yaml")

// The limits of the parameter Scope.
const (
	scopeEntries = 12
	scopeFolders = 5
)

// blocks are the parts that CloudFormation cannot say once. In template.yaml each
// stands between "# BEGIN generated NAME" and "# END generated".
var blocks = map[string]func() []string{
	"listing": func() []string { return forEachEntry(listStatement) },
	"buckets": func() []string { return forEachEntry(func(entry int) string { return "- " + bucketARN(entry, "") }) },
	"markers": func() []string {
		return forEachEntry(func(entry int) string { return "- " + bucketARN(entry, `, "/*_$folder$"`) })
	},
	"settings": func() (lines []string) {
		for _, variable := range sharedVariables {
			lines = append(lines, "HUDI_SENTINEL_"+variable[0]+": !Ref "+variable[1])
		}
		return append(lines, "HUDI_SENTINEL_HEALTH_TABLE: !If [MakesHealthTable, !Ref HealthTable, !Ref ExistingHealthTable]")
	},
}

// sharedVariables go to both functions that read tables, so that the repair's
// guard judges by the audit's settings. Globals would give them to Slack's too.
var sharedVariables = [][2]string{
	{"SCOPE", "Scope"},
	{"TABLES", "Tables"},
	{"CONFIG_URI", "ConfigUri"},
	{"TOPIC_ARN", "AlertTopic"},
	{"SCHEDULE_QUEUE_URL", "ScheduleQueue"},
	{"MAX_REPAIR_ATTEMPTS", "MaxRepairAttempts"},
	{"INFLIGHT_TIMEOUT_HOURS", "InflightTimeoutHours"},
	{"MAX_CLEAN_INTERVAL_HOURS", "MaxCleanIntervalHours"},
	{"MAX_COMMITS_SINCE_CLEAN", "MaxCommitsSinceClean"},
	{"MAX_RETAINED_VERSIONS", "MaxRetainedVersions"},
	{"RETAIN_COMMITS", "RetainCommits"},
	{"RETAIN_HOURS", "RetainHours"},
	{"MAX_BLOAT_PERCENT", "MaxBloatPercent"},
	{"MAX_UNCLEANED_MB", "MaxUncleanedMb"},
	{"MAX_STALENESS_HOURS", "MaxStalenessHours"},
	{"WRITER", "Writer"},
	{"WRITER_TIMEZONE", "WriterTimezone"},
	{"ALERT_ON_ANOMALIES", "AlertOnAnomalies"},
	{"FAIL_ON_CRITICAL_ANOMALIES", "FailOnCriticalAnomalies"},
	{"TRIGGER_ROLLBACK_FLOW", "TriggerRollbackFlow"},
	{"TRIGGER_CLEAN_FLOW", "TriggerCleanFlow"},
	{"TRIGGER_SERVICE_FLOW", "TriggerServiceFlow"},
	{"ROLLBACK_APPROVAL", "RollbackApproval"},
}

func forEachEntry(text func(entry int) string) (lines []string) {
	for entry := range scopeEntries {
		lines = append(lines, strings.Split(text(entry), "\n")...)
	}
	return lines
}

// selectEntry pads Scope, so that an entry which is not given reads as filler.
func selectEntry(entry int, filler string) string {
	return fmt.Sprintf(`!Select [%d, !Split [",", !Sub "${Scope}%s"]]`, entry, strings.Repeat(","+filler, scopeEntries-1))
}

func bucketARN(entry int, rest string) string {
	return fmt.Sprintf(`!Join ["", ["arn:*:s3:::", !Select [0, !Split ["/", %s]]%s]]`, selectEntry(entry, "_"), rest)
}

func listStatement(entry int) string {
	folders := ""
	for folder := 1; folder <= scopeFolders; folder++ {
		folders += fmt.Sprintf(`        !Select [%d, !Split [/, !Join ["", [%s, %s]]]],`+"\n", folder, selectEntry(entry, ""), strings.Repeat("/", scopeFolders))
	}
	return fmt.Sprintf(`- Effect: Allow
  Action: s3:ListBucket
  Resource: %s
  Condition:
    StringLike:
      s3:prefix: !Join ["", [!Select [0, !Split [//, !Join [/, [
%s        /]]]], /*]]`, bucketARN(entry, ""), folders)
}

var generated = regexp.MustCompile(`(?ms)^( *)# BEGIN generated (\w+)\n.*?^ *# END generated\n`)

func TestTheGeneratedBlocksAreCurrent(t *testing.T) {
	written, err := os.ReadFile(templateFile)
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	want := generated.ReplaceAllStringFunc(string(written), func(block string) string {
		match := generated.FindStringSubmatch(block)
		indent, name := match[1], match[2]
		if used[name] = true; blocks[name] == nil {
			t.Fatalf("nothing generates the block %q", name)
		}
		lines := append(append([]string{"# BEGIN generated " + name}, blocks[name]()...), "# END generated")
		return indent + strings.Join(lines, "\n"+indent) + "\n"
	})
	if len(used) != len(blocks) {
		t.Errorf("the template has only the blocks %v", used)
	}
	if *update {
		if err := os.WriteFile(templateFile, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(written)); diff != "" {
		t.Errorf("edit this file and run `go test ./test/template -update` (-generated +written):\n%s", diff)
	}
}
