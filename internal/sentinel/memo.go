package sentinel

import (
	"context"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

const memoPrefix = "memo#"

var memoFormat = kv.Format[audit.Memo]{
	Version: audit.MemoVersion, Encoding: kv.Packed, Disposable: true,
	Stamp: func(m *audit.Memo) *int { return &m.Version },
}

// loadMemo returns what the table's last full audit left for this one. A memo is
// only a cache, so without it the audit goes ahead and reads more.
func (p *Pipeline) loadMemo(ctx context.Context, job Job, before health.State) audit.Memo {
	// A memo vouches for commits only together with the account that holds their losses.
	if job.Depth != report.DepthFull || before.Full.Succeeded.IsZero() {
		return audit.Memo{}
	}
	memo, revision, err := memoFormat.Load(ctx, p.Store.Backend(), memoPrefix+before.Location)
	if err != nil || revision == 0 {
		return audit.Memo{}
	}
	return memo
}

// saveMemo follows the storing of the audit that left the memo.
func (p *Pipeline) saveMemo(ctx context.Context, state health.State, memo audit.Memo) {
	now := p.now()
	_, err := memoFormat.Update(ctx, p.Store.Backend(), memoPrefix+state.Location, now, func(stored *audit.Memo, w *kv.Write) error {
		*stored, w.Expires = memo, now.Add(p.Schedule.WithDefaults().KeepHistory)
		return nil
	})
	p.warnUnstored(ctx, state, err)
}

func (p *Pipeline) warnUnstored(ctx context.Context, state health.State, err error) {
	if err != nil && p.Log != nil {
		p.Log.WarnContext(ctx, "the audit's memo was not stored, so the next full audit reads more", "location", state.Location, "error", err.Error())
	}
}
