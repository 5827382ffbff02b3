package doctor

import (
	"errors"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/stack"
	"hudi-sentinel/internal/storage"
)

func TestOnlyACurrentFullAuditProvesTheRolesAccess(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	cfg, err := config.Load(config.Sources{File: []byte("tables: [s3://b/lake/orders]")})
	if err != nil {
		t.Fatal(err)
	}
	record := func(change func(*health.Record)) []health.Record {
		r := health.Record{Report: report.New("orders", "s3://b/lake/orders", report.DepthFull, now), ValidUntil: now.Unix() + 60, FullAuditedAt: &now}
		change(&r)
		return []health.Record{r}
	}
	failing := func(kind report.FailureKind) []health.Record {
		return record(func(r *health.Record) { r.Failure = &report.Failure{Kind: kind} })
	}
	sound := record(func(*health.Record) {})
	for name, c := range map[string]struct {
		records         []health.Record
		err             error
		moreScope       []storage.Location
		fresh, mayReach Result
	}{
		"sound":               {records: sound, fresh: Pass, mayReach: Pass},
		"nothing audited":     {fresh: Fail, mayReach: Unchecked},
		"store unreadable":    {err: errors.New("denied"), fresh: Unchecked, mayReach: Unchecked},
		"denied":              {records: failing(report.FailureAccessDenied), fresh: Pass, mayReach: Fail},
		"another failure":     {records: failing(report.FailureTimeLimit), fresh: Pass, mayReach: Unchecked},
		"expired":             {records: record(func(r *health.Record) { r.ValidUntil -= 120 }), fresh: Fail, mayReach: Unchecked},
		"timeline only":       {records: record(func(r *health.Record) { r.FullAuditedAt = nil }), fresh: Pass, mayReach: Unchecked},
		"a listed one absent": {records: record(func(r *health.Record) { r.Location += "_v2" }), fresh: Fail, mayReach: Pass},
		"an empty prefix":     {records: sound, moreScope: []storage.Location{{Scheme: storage.S3, Bucket: "other"}}, fresh: Pass, mayReach: Warn},
	} {
		d := Deployment{Stack: &stack.Stack{}, Config: cfg, Now: now}
		d.Settings.Scope = append(c.moreScope, storage.Location{Scheme: storage.S3, Bucket: "b", Path: "lake"})
		if got := d.records(c.records, c.err); got[0].Result != c.fresh || got[1].Result != c.mayReach {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
