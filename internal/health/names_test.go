package health_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

// lake is tables whose names collide in every way, and a store that lets another
// write in, or loses an answer, around each of its own.
type lake struct {
	*testing.T
	*kvtest.Memory
	random *rand.Rand
	store  *health.Store
	now    time.Time
	tables []*table
	depth  int
	calm   bool
	// opened is the table on whose verdict each name's gate last opened.
	opened map[string]*table
	// together are the names that tables which were introduced together all wanted.
	together map[string][]*table
	log      []string
}

type table struct {
	location, own, database string
	given, denied           bool
	// A name may change hands only if it was given to the one, or left by the other.
	everGiven, left map[string]bool
	stored          bool
}

func (t *table) qualified() string {
	if t.database != "" {
		return report.Qualify(t.database, t.own)
	}
	return report.InFolder(t.location, t.own)
}

func (t *table) wishes() []string {
	return []string{t.own, t.qualified(), report.InFolder(t.location, t.own), t.location}
}

var nameSeeds = flag.Uint64("name-seeds", 40, "how many schedules of colliding names to run")

var errLost = errors.New("the answer was lost")

func (l *lake) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	if !l.calm && l.depth < 3 && l.random.IntN(4) == 0 {
		l.step()
	}
	if !l.calm && l.random.IntN(30) == 0 {
		return errLost
	}
	if err := l.Memory.Commit(ctx, now, items...); err != nil {
		return err
	}
	l.checkGates()
	if !l.calm && l.random.IntN(30) == 0 {
		return errLost
	}
	return nil
}

// checkGates reads each name as a pipeline would, after every write.
func (l *lake) checkGates() {
	reader := health.NewStore(l.Memory)
	for _, item := range l.Items() {
		name, isRecord := strings.CutPrefix(item.Key, "hudi_health_")
		record, err := reader.Current(l.Context(), name)
		if !isRecord || err != nil || record.Severity != report.SeverityOK {
			continue
		}
		at := func(t *table) bool { return t.location == record.Location }
		owner, last := l.tables[slices.IndexFunc(l.tables, at)], l.opened[name]
		state, _ := reader.Load(l.Context(), owner.location)
		switch {
		case strings.HasPrefix(name, "s3://") && name != owner.location:
			l.broken("the location %s opens on %s", name, owner.location)
		case state.Retired != nil || !state.Merged.AuditTimestamp.Equal(record.AuditTimestamp):
			l.broken("%s holds an outdated verdict of %s", name, owner.location)
		case owner.everGiven[name]:
		case last != nil && last != owner && !last.left[name]:
			l.broken("%s passed from %s to %s", name, last.location, owner.location)
		case slices.Contains(l.together[name], owner) && !slices.ContainsFunc(l.together[name], func(t *table) bool { return t.left[name] }):
			l.broken("%s opens on %s, which appeared together with another", name, owner.location)
		}
		l.opened[name] = owner
	}
}

func (l *lake) broken(format string, args ...any) {
	l.Fatalf("%s\n%s", strings.Join(l.log, "\n"), fmt.Sprintf(format, args...))
}

func (l *lake) audit(t *table) {
	l.now = l.now.Add(time.Second)
	a := healthtest.Finished(t.location, report.DepthFull, l.now)
	a.Report.TableName, a.Report.QualifiedName, a.NameGiven = t.own, t.qualified(), t.given
	if t.denied {
		a = healthtest.Failed(t.location, report.DepthFull, l.now, report.FailureAccessDenied)
	}
	t.stored = true
	_, _, err := l.store.Save(l.Context(), a, health.Schedule{}, l.now, nil)
	l.check(err)
}

func (l *lake) check(err error) {
	if err != nil && !errors.Is(err, errLost) && !errors.Is(err, health.ErrNoRecord) {
		l.broken("%v", err)
	}
}

// leave notes that a table may give up the names that it wants now.
func (t *table) leave() {
	for _, name := range t.wishes() {
		t.left[name] = true
	}
}

func (l *lake) pickName() string {
	return []string{"orders", "orders", "clicks", "gold.orders", "default.orders", "s3://lake/gold/orders"}[l.random.IntN(6)]
}

func (l *lake) step() {
	l.depth++
	defer func() { l.depth-- }()
	t, n := l.tables[l.random.IntN(len(l.tables))], l.random.IntN(20)
	l.log = append(l.log, fmt.Sprintf("%*s%d %+v", 2*l.depth, "", n, *t))
	switch n {
	case 0:
		t.leave()
		t.own, t.given = l.pickName(), l.random.IntN(2) == 0
		t.everGiven[t.own] = t.everGiven[t.own] || t.given
	case 1:
		t.leave()
		_, err := l.store.Retire(l.Context(), t.location, "gone", l.now)
		l.check(err)
	case 2:
		t.denied = !t.denied && t.stored
	default:
		l.audit(t)
	}
}

func newLake(t *testing.T, seed uint64) *lake {
	l := &lake{T: t, Memory: kvtest.NewMemory(), random: rand.New(rand.NewPCG(seed, 0)), now: healthtest.Start, opened: map[string]*table{}, together: map[string][]*table{}}
	l.store = health.NewStore(l)
	for _, location := range []string{"s3://lake/gold/orders", "s3://lake/silver/orders", "s3://backup/gold/orders", "s3://lake/default/orders"} {
		l.tables = append(l.tables, &table{
			location: location, own: []string{path.Base(location), l.pickName()}[l.random.IntN(2)], database: []string{"", "default"}[l.random.IntN(2)],
			everGiven: map[string]bool{}, left: map[string]bool{},
		})
	}
	return l
}

func (l *lake) introduce(tables []*table) {
	namings := map[string]health.Naming{}
	for _, t := range tables {
		namings[t.location] = health.Naming{Own: t.own, Qualified: t.qualified(), Since: l.now}
		for _, name := range slices.Compact([]string{t.own, t.qualified()}) {
			l.together[name] = append(l.together[name], t)
		}
	}
	for name, all := range l.together {
		if len(all) < 2 || strings.HasPrefix(name, "s3://") {
			delete(l.together, name)
		}
	}
	_, err := health.NewStore(l.Memory).Introduce(l.Context(), namings, l.now)
	l.check(err)
}

func TestAGateNeverOpensOnAnotherTablesVerdict(t *testing.T) {
	for seed := range *nameSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newLake(t, seed)
			l.introduce(l.tables[:l.random.IntN(len(l.tables)+1)])
			for range 15 {
				l.step()
			}
			// Once all is calm, every name in a record leads back to its table.
			l.calm = true
			for _, table := range slices.Concat(l.tables, l.tables) {
				table.denied = false
				l.audit(table)
			}
			records, err := l.store.List(t.Context())
			if err != nil || len(records) != len(l.tables) {
				l.broken("%d records, %v", len(records), err)
			}
			for _, record := range records {
				for _, name := range append(record.Names, record.TableName, record.QualifiedName) {
					if got, err := l.store.Current(t.Context(), name); err != nil || got.Location != record.Location || got.Status != report.StatusHealthy {
						l.broken("%s is named %s, which reads %s of %s (%v)", record.Location, name, got.Status, got.Location, err)
					}
				}
			}
		})
	}
}

func TestOnlyATableThatNeverStoodBesideTheHolderInheritsItsName(t *testing.T) {
	const old, other = "s3://lake/prod/orders", "s3://lake/new/orders"
	for name, c := range map[string]struct {
		steps string
		want  string
	}{
		"a move":                            {"old other gone retire other", other},
		"a new table after the old one":     {"old retire other", other},
		"a copy of a dropped table":         {"old other old gone retire other", ""},
		"a copy of a table that is there":   {"old other retire other", ""},
		"a copy of a table that is missing": {"old other gone other", old},
		"a table retired by mistake":        {"old other old retire other old", old},
	} {
		t.Run(name, func(t *testing.T) {
			store := health.NewStore(kvtest.NewMemory())
			for i, step := range strings.Fields(c.steps) {
				now := healthtest.Minute(i)
				a := healthtest.Finished(map[string]string{"old": old, "other": other}[step], report.DepthFull, now)
				if step == "gone" {
					a = healthtest.Failed(old, report.DepthFull, now, report.FailureNoTable)
				}
				var err error
				if step == "retire" {
					_, err = store.Retire(t.Context(), old, "gone", now)
				} else {
					_, _, err = store.Save(t.Context(), a, health.Schedule{}, now, nil)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if record, _ := store.Current(t.Context(), "orders"); record.Location != c.want {
				t.Errorf("the name stands for %q, want %q", record.Location, c.want)
			}
		})
	}
}

func TestMoreTablesThanANameCanListKeepTheirVerdicts(t *testing.T) {
	store, namings := health.NewStore(kvtest.NewMemory()), map[string]health.Naming{}
	for i := range 80 {
		namings[fmt.Sprintf("s3://lake/tenant%d/orders", i)] = health.Naming{Own: "orders", Qualified: fmt.Sprintf("tenant%d.orders", i)}
	}
	if _, err := store.Introduce(t.Context(), namings, healthtest.Start); err != nil {
		t.Fatal(err)
	}
	for location, naming := range namings {
		state, _, err := store.Save(t.Context(), healthtest.Finished(location, report.DepthFull, healthtest.Start), health.Schedule{}, healthtest.Start, nil)
		if err != nil || state.Name != naming.Qualified {
			t.Errorf("%s is named %s (%v)", location, state.Name, err)
		}
	}
	if record, err := store.Current(t.Context(), "orders"); err != nil || !strings.HasSuffix(record.Failure.Message, " and more.") {
		t.Errorf("the shared name reads %+v (%v)", record.Failure, err)
	}
}

func TestANameFromGlueFollowsItsEntry(t *testing.T) {
	const old, rebuilt = "s3://lake/v1/orders", "s3://lake/v2/orders"
	// Both have hoodie.database.name, so each wants the name with or without the entry, which + marks.
	for steps, want := range map[string]string{
		"old+ rebuilt moved old rebuilt+ old":  rebuilt,
		"old+ rebuilt moved old+ old rebuilt+": rebuilt, // the first audit was under way
		"old+ rebuilt rebuilt+ old rebuilt+":   rebuilt, // by the setting glue_table
		"old+ rebuilt old rebuilt":             old,
		"old+ rebuilt+ old+":                   old,
		"old rebuilt+ old rebuilt+":            old, // it never came from Glue
	} {
		store := health.NewStore(kvtest.NewMemory())
		err := store.NoteCatalogEntry(t.Context(), old, "gold.orders", healthtest.Start)
		for i, step := range strings.Fields(steps) {
			now := healthtest.Minute(i)
			table, inCatalog := strings.CutSuffix(step, "+")
			if step == "moved" {
				err = errors.Join(err, store.NoteCatalogEntry(t.Context(), old, "", now))
				continue
			}
			a := healthtest.Finished(map[string]string{"old": old, "rebuilt": rebuilt}[table], report.DepthFull, now)
			a.Report.QualifiedName, a.InCatalog = "gold.orders", inCatalog
			_, _, saveErr := store.Save(t.Context(), a, health.Schedule{}, now, nil)
			err = errors.Join(err, saveErr)
		}
		if record, _ := store.Current(t.Context(), "gold.orders"); err != nil || record.Location != want || record.Failure != nil {
			t.Errorf("after %q the name stands for %q (%v, %v), want %q", steps, record.Location, record.Failure, err, want)
		}
	}
}
