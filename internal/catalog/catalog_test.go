package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/hudi/schema"
	"hudi-sentinel/internal/storage"
)

var settled = time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC)

type entry struct {
	catalog.Entry
	partitions map[string]time.Time
	err        error
}

type entries map[string]*entry

func (all entries) Entry(_ context.Context, id config.GlueTable) (catalog.Entry, error) {
	if e := all[id.Table]; e != nil {
		return e.Entry, e.err
	}
	return catalog.Entry{}, catalog.ErrNoEntry
}

func (all entries) Partitions(_ context.Context, id config.GlueTable, visit func(string, time.Time)) error {
	for location, created := range all[id.Table].partitions {
		visit(location, created)
	}
	return nil
}

func sound() *entry {
	return &entry{
		Entry: catalog.Entry{Location: "s3a://lake/orders/", PartitionKeys: []string{"day"}, Columns: map[string]string{
			"_hoodie_commit_time": "string", "orderid": "BIGINT", "at": "bigint", "note": "varchar(20)",
			"lines": "ARRAY< STRUCT< `price` : DECIMAL(10 , 2), `Tags` : MAP< string, binary>>>",
		}},
		partitions: map[string]time.Time{"s3://lake/orders/day=1": {}, "s3n://lake/orders/day=2%2F3/": {}},
	}
}

func orders() catalog.Table {
	never := func(string) bool { return false }
	var columns []schema.Column
	for _, column := range strings.Fields("OrderID:long at:timestamp note:string day:date lines:array lines.element:struct " +
		"lines.element.price:decimal(10,2) lines.element.Tags:map lines.element.Tags.value:bytes") {
		path, kind, _ := strings.Cut(column, ":")
		columns = append(columns, schema.Column{Path: path, Type: kind})
	}
	return catalog.Table{
		Location: storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}, MergeOnRead: true, Schema: schema.New(columns),
		Partitions: []string{"day=1", "day=2%2F3"}, Settled: settled, NewPartition: never, JustDropped: never, ColumnJustChanged: never,
	}
}

func compare(t *testing.T, all entries, named string) string {
	drifts, err := catalog.Compare(t.Context(), all, config.GlueTable{Database: "shop", Table: named}, orders())
	if err != nil {
		return err.Error()
	}
	var said []string
	for _, d := range drifts {
		for what, sample := range map[string]catalog.Sample{
			"lacks": d.MissingPartitions, "lists": d.GonePartitions, "lacks column": d.MissingColumns, "retypes": d.RetypedColumns, "lists column": d.GoneColumns,
		} {
			if sample.Count > 0 {
				said = append(said, fmt.Sprint(d.Entry.Table, " ", what, " ", sample.First))
			}
		}
	}
	return strings.Join(said, "; ")
}

func TestEachDriftAndItsLookAlike(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*entry)
		want   string
	}{
		"as Hudi syncs it":        {func(*entry) {}, ""},
		"with support_timestamp":  {func(e *entry) { e.Columns["at"] = "timestamp" }, ""},
		"a missed partition":      {func(e *entry) { delete(e.partitions, "s3://lake/orders/day=1") }, "orders_rt lacks [day=1]"},
		"projection":              {func(e *entry) { e.partitions, e.Projected = nil, true }, ""},
		"no partition keys":       {func(e *entry) { e.partitions, e.PartitionKeys, e.Columns["day"] = nil, nil, "date" }, ""},
		"a partition that's gone": {func(e *entry) { e.partitions["s3://lake/orders/day=0"] = time.Time{} }, "orders_rt lists [s3://lake/orders/day=0]"},
		"one of a neighbour":      {func(e *entry) { e.partitions["s3://lake/orders2/day=1"] = time.Time{} }, "orders_rt lists [s3://lake/orders2/day=1]"},
		"one since the listing":   {func(e *entry) { e.partitions["s3://lake/orders/day=4"] = settled.Add(time.Minute) }, ""},
		"a missed column":         {func(e *entry) { delete(e.Columns, "lines") }, "orders_rt lacks column [lines]"},
		"a missed nested column":  {func(e *entry) { e.Columns["lines"] = "array<struct<price:decimal(10,2)>>" }, "orders_rt lacks column [lines.element.Tags]"},
		"another type":            {func(e *entry) { e.Columns["orderid"] = "int" }, "orders_rt retypes [OrderID is int there and long in the table]"},
		"other digits": {
			func(e *entry) { e.Columns["lines"] = "array<struct<price:decimal(8,2),tags:map<string,binary>>>" },
			"orders_rt retypes [lines.element.price is decimal(8,2) there and decimal(10,2) in the table]",
		},
		"a type that is cut off": {func(e *entry) { e.Columns["lines"] = "array<struct<" }, "orders_rt lacks column [lines.element]"},
		"a column that's gone":   {func(e *entry) { e.Columns["old"] = "struct<a:int>" }, "orders_rt lists column [old]"},
		"Spark's placeholder":    {func(e *entry) { e.Columns = map[string]string{"col": "array<string>"} }, ""},
		"another table's":        {func(e *entry) { e.Location, e.partitions = "s3://lake/orders/copy", nil }, ""},
		"hidden by a grant":      {func(e *entry) { e.err = catalog.ErrDenied }, ""},
	} {
		all := entries{"orders_ro": sound(), "orders_rt": sound()}
		c.change(all["orders_rt"])
		expect.Equal(t, name, compare(t, all, "orders_ro"), c.want)
		expect.Equal(t, name+", by the writer's name", compare(t, all, "orders"), c.want)
	}
}

func TestNothingToCompareIsAnError(t *testing.T) {
	moved, denied := sound(), sound()
	moved.Location, denied.err = "s3://lake/orders_v2", catalog.ErrDenied
	expect.Equal(t, "absent", compare(t, entries{}, "orders"), catalog.ErrNoEntry.Error())
	expect.Equal(t, "moved", compare(t, entries{"orders": moved}, "orders"), `shop.orders points at "s3://lake/orders_v2", which is not this table`)
	expect.Equal(t, "denied", compare(t, entries{"orders": denied, "orders_rt": sound()}, "orders"), catalog.ErrDenied.Error())
}
