package probe

import "hudi-sentinel/internal/hudi/logfile"

// rollbacks follows a slice's rollback blocks, which outlast the timeline's knowledge of them.
// If one voids blocks that were taken in, the logs are read once more.
type rollbacks struct {
	// last is the number of the last block that rolls an instant back.
	last          map[string]int
	taken         map[string]bool
	block, passes int
	again         bool
}

func (r *rollbacks) needsPass() bool {
	r.block, r.passes, r.taken = 0, r.passes+1, map[string]bool{}
	return r.passes == 1 || r.passes == 2 && r.again
}

// keeps is told every block in order, and reports whether one that applies still does in the end.
func (r *rollbacks) keeps(block logfile.Block, applies bool) bool {
	if r.block++; block.RollsBack != "" {
		r.last[block.RollsBack], r.again = max(r.last[block.RollsBack], r.block), r.again || r.taken[block.RollsBack]
	}
	if !applies || r.block < r.last[block.Instant] {
		return false
	}
	r.taken[block.Instant] = true
	return true
}
