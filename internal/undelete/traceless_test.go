package undelete

import (
	"cmp"
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi/timeline"
)

func TestASavepointOrPendingInstantThatWasDeletedAlone(t *testing.T) {
	const savepoint, asked = `^\.hoodie/(timeline/)?[\d_]+\.savepoint`, true
	laterWrite := func(w *world) {
		w.commit("commit", "rome/new-0_0-1-1_"+laterInstant+".parquet", `"prevCommit":"null","numWrites":1,"numInserts":1`)
	}
	for name, c := range map[string]struct {
		fixture, deleted string
		also             bool
		then             func(*world)
		want             Rule
	}{
		"a savepoint's completed file":          {"restored-v6", savepoint + `$`, !asked, nil, Timeline},
		"the same, of Hudi 1.x":                 {"restored-v9", savepoint + `$`, !asked, nil, Timeline},
		"both its files, as Hudi deletes them":  {"restored-v9", savepoint, !asked, nil, Traceless},
		"both its files, asked for":             {"restored-v9", savepoint, asked, nil, Timeline},
		"a savepoint that has lost a file":      {"restored-v6", savepoint, asked, func(w *world) { w.destroy(w.keys(`^lima/[^.]`)...) }, Outlived},
		"the request of a write that has begun": {"crashed-writer", `^\.hoodie/timeline/PENDING.*requested`, !asked, nil, Timeline},
		"a whole pending write":                 {"crashed-writer", `^\.hoodie/timeline/PENDING`, !asked, nil, Traceless},
		"a whole pending write, asked for":      {"crashed-writer", `^\.hoodie/timeline/PENDING`, asked, nil, Timeline},
		"a plan, as unscheduling deletes it":    {"pending-plans-v6", `^\.hoodie/\d+\.replacecommit`, !asked, nil, Traceless},
		"a plan, asked for":                     {"pending-plans-v6", `^\.hoodie/\d+\.replacecommit`, asked, nil, Timeline},
		"a plan that writes went on without":    {"pending-plans-v6", `^\.hoodie/\d+\.replacecommit`, asked, laterWrite, WrittenSince},
		"a pruned archive":                      {"long-cow-v6", `^\.hoodie/archived/`, !asked, nil, Traceless},
		"an archive, asked for":                 {"long-cow-v6", `^\.hoodie/archived/`, asked, nil, Timeline},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.fixture)
			pending, _ := timeline.Last(w.plan().table.present.Pending())
			want := rules{}
			for _, key := range w.keys(strings.Replace(c.deleted, "PENDING", cmp.Or(pending.Time, "none"), 1)) {
				want[key] = c.want
				w.remove(key)
			}
			if c.then != nil {
				c.then(w)
			}
			u := w.undeleter()
			if c.also {
				u.Also = []string{".hoodie/"}
			}
			plan, err := u.Plan(t.Context())
			w.must(err)
			got := map[Rule][]File{Timeline: plan.Restore, Traceless: plan.Traceless, Outlived: plan.Held, WrittenSince: plan.Held}[c.want]
			if w.expectFiles("files", ofTimeline(got), want); len(want) == 0 || c.want != Timeline && len(plan.Restore) > 0 {
				t.Errorf("deleted %v, and restored %+v", want, plan.Restore)
			}
		})
	}
}

func ofTimeline(files []File) (found []File) {
	for _, file := range files {
		if strings.HasPrefix(file.Path, ".hoodie/") {
			found = append(found, file)
		}
	}
	return found
}

func TestWhatHudiUndidStaysDeletedEvenIfAskedFor(t *testing.T) {
	for _, name := range []string{"rolled-back-v6", "rolled-back-v9", "restored-v6", "long-cow-v9"} {
		w := newWorld(t, name)
		u := w.undeleter(Risks...)
		u.Also = []string{".hoodie/"}
		plan, err := u.Plan(t.Context())
		if w.must(err); len(plan.Restore)+len(plan.Traceless) > 0 || len(plan.Left) == 0 {
			t.Errorf("%s: restored %+v, offered %+v, and left %v", name, plan.Restore, plan.Traceless, plan.Left)
		}
	}
}
