package sentinel_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/report"
)

// synced is a catalog with the one entry shop.orders.
type synced struct {
	columns    map[string]string
	partitions []string
	err        error
	// meanwhile runs when the entry is asked for.
	meanwhile func()
	calls     int
}

func (s *synced) Entry(context.Context, config.GlueTable) (catalog.Entry, error) {
	if s.calls++; s.meanwhile != nil {
		s.meanwhile()
	}
	return catalog.Entry{Location: "s3://lake/orders", Columns: s.columns, PartitionKeys: []string{"day"}}, s.err
}

func (s *synced) Partitions(_ context.Context, _ config.GlueTable, visit func(string, time.Time)) error {
	for _, partition := range s.partitions {
		visit("s3://lake/orders/"+partition, time.Time{})
	}
	return nil
}

// syncedFeed has the partitions a and b, which Glue has had for two hours.
func syncedFeed(t *testing.T) (*feed, *synced) {
	r := newRig(t)
	orders, glue := r.feed(), &synced{columns: map[string]string{"id": "bigint"}, partitions: []string{"a", "b"}}
	r.Entries, orders.Settings.GlueTable = glue, "shop.orders"
	orders.insert("a", "id:long")
	orders.insert("b", "id:long")
	r.now = r.now.Add(2 * time.Hour)
	expectDrift(t, orders.audit(full))
	return orders, glue
}

func expectDrift(t *testing.T, r report.Report, want ...string) {
	t.Helper()
	expectFindings(t, r, report.CodeCatalogDrift, want...)
}

const lacksOne = "warning: Glue's entry shop.orders lacks 1 partition."

func TestASyncGetsAnHour(t *testing.T) {
	for want, write := range map[string]func(*feed){
		lacksOne: func(orders *feed) { orders.insert("c", "id:long") },
		"warning: Glue's entry shop.orders lacks 1 column.":              func(orders *feed) { orders.insert("a", "id:long note:string") },
		"warning: Glue's entry shop.orders gives 1 column another type.": func(orders *feed) { orders.insert("a", "id:double") },
		"info: Glue's entry shop.orders lists 1 partition with no live file of this table.": func(orders *feed) {
			orders.commit("DELETE_PARTITION", "b", "")
		},
	} {
		orders, glue := syncedFeed(t)
		write(orders)
		orders.r.now = orders.r.now.Add(59 * time.Minute)
		expectDrift(t, orders.audit(full))
		orders.r.now = orders.r.now.Add(time.Minute)
		expectDrift(t, orders.audit(full), want)
		calls := glue.calls
		expectDrift(t, orders.audit(timeline), want)
		expect.Equal(t, "calls to Glue after a timeline audit", glue.calls, calls)
	}
}

func TestAPartitionIsNotNewForBeingRewritten(t *testing.T) {
	orders, glue := syncedFeed(t)
	glue.partitions = []string{"a"}
	orders.commit("INSERT_OVERWRITE", "b", "id:long")
	expectDrift(t, orders.audit(full), lacksOne)

	orders.commit("DELETE_PARTITION", "b", "")
	orders.r.now = orders.r.now.Add(2 * time.Hour)
	expectDrift(t, orders.audit(full))
	orders.insert("b", "id:long")
	expectDrift(t, orders.audit(full))
}

func TestACatalogThatIsAheadOfTheAuditHasNotDrifted(t *testing.T) {
	orders, glue := syncedFeed(t)
	glue.meanwhile = func() {
		orders.commit("DELETE_PARTITION", "b", "")
		glue.partitions = []string{"a"}
	}
	expectDrift(t, orders.audit(full))
	glue.meanwhile = func() {
		orders.insert("a", "id:double")
		glue.columns["id"] = "double"
	}
	expectDrift(t, orders.audit(full))
}

func TestACatalogThatCannotBeReadIsANote(t *testing.T) {
	orders, glue := syncedFeed(t)
	glue.err = catalog.ErrDenied
	denied := orders.audit(full)
	expect.Equal(t, "the status", denied.Status, report.StatusHealthy)
	if !slices.ContainsFunc(denied.Notes, func(note string) bool { return strings.Contains(note, "glue:GetPartitions") }) {
		t.Errorf("the notes are %q", denied.Notes)
	}
	glue.partitions, glue.err = []string{"a"}, nil
	orders.audit(full)
	glue.err = context.DeadlineExceeded
	expectDrift(t, orders.audit(full), lacksOne)
	glue.partitions, glue.err = []string{"a", "b"}, nil
	expectDrift(t, orders.audit(full))
}

func TestDriftNeverBlocksARepair(t *testing.T) {
	orders, glue := syncedFeed(t)
	glue.partitions = nil
	orders.Settings.Severity = map[string]string{report.CodeCatalogDrift: "critical"}
	orders.Settings.TriggerRollbackFlow, orders.Settings.RollbackStateMachineARN = true, "arn:aws:states:us-east-1:123456789012:stateMachine:repair"
	orders.Begin(orders.r.now)
	orders.r.now = orders.r.now.Add(5 * time.Hour)
	expectDrift(t, orders.audit(full), "critical: Glue's entry shop.orders lacks 2 partitions.")
	expect.Equal(t, "repairs started", len(orders.r.plans), 1)
}
