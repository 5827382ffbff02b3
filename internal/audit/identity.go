package audit

import (
	"cmp"
	"strings"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/report"
)

func (r *reader) identity() *report.Identity {
	f, props := &r.facts, r.facts.Properties
	identity := report.Identity{
		TableType: props.Type, TableVersion: props.Version,
		RecordKey:        props.Get("hoodie.table.recordkey.fields"),
		PartitionFields:  withoutTypes(props.Get("hoodie.table.partition.fields")),
		KeyGenerator:     cmp.Or(props.Get("hoodie.table.keygenerator.class"), props.Get("hoodie.table.keygenerator.type")),
		TimelineTimezone: "LOCAL", Owner: report.OwnerHudi,
		MetadataIndexes: append([]string{}, props.MetadataPartitions()...),
	}
	if props.UTC() {
		identity.TimelineTimezone = "UTC"
	}
	if f.Ledger.OtherFormat() != "" || f.Latest.OtherFormat() != "" {
		identity.Owner = report.OwnerExternal
	}
	identity.Changes = check.Changes(r.Previous, identity, f.Now)
	return &identity
}

// withoutTypes drops the ":SIMPLE" that Hudi 1.x appends to each field, so that an upgrade changes no key.
func withoutTypes(fields string) string {
	names := strings.Split(fields, ",")
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ":")
	}
	return strings.Join(names, ",")
}
