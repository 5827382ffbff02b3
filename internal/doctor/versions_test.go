package doctor

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/storage"
)

func TestWhatABucketKeepsOfDeletedFiles(t *testing.T) {
	type rules = []storage.Rule
	const on = storage.VersioningOn
	for name, c := range map[string]struct {
		versioning storage.Versioning
		rules      rules
		want       Result
		says       string
	}{
		"no versions":               {storage.VersioningOff, nil, Warn, "keeps no versions"},
		"suspended":                 {storage.VersioningSuspended, rules{{KeepsOldDays: 30}}, Warn, "suspended"},
		"no rule":                   {on, nil, Warn, "never expire"},
		"a sibling's rule":          {on, rules{{Prefix: "lake/orders_v2/", KeepsOldDays: 1}}, Warn, "never expire"},
		"a rule for one partition":  {on, rules{{Prefix: "lake/orders/2020/", KeepsOldDays: 30}}, Warn, "never expire"},
		"a rule for tagged files":   {on, rules{{Tagged: true, KeepsOldDays: 30}}, Warn, "never expire"},
		"a day":                     {on, rules{{KeepsOldDays: 30}, {Prefix: "lake/", KeepsOldDays: 1}}, Warn, "after 1 day"},
		"a week":                    {on, rules{{KeepsOldDays: 30}, {Prefix: "lake/", KeepsOldDays: 7}}, Pass, "7 days"},
		"a day for another's files": {on, rules{{KeepsOldDays: 30}, {Prefix: "logs/", KeepsOldDays: 1}}, Pass, "30 days"},
	} {
		got := judgeVersions(Check{}, c.versioning, c.rules, []storage.Location{{Scheme: storage.S3, Bucket: "b", Path: "lake/orders"}})
		if got.Result != c.want || !strings.Contains(got.Detail, c.says) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
