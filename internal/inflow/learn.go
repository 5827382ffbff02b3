package inflow

import "hudi-sentinel/internal/hudi/timeline"

// learn brings the log up to date, and takes the table's habits from it.
func (f *follower) learn(all []commit) {
	// The archive names more commits than an audit reads. One counts as a load if all that were read of its action are.
	onlyLoads := map[timeline.Action]bool{}
	for _, c := range all {
		if so, met := onlyLoads[c.action]; c.read {
			onlyLoads[c.action] = c.loads() && (so || !met)
		}
	}
	log := *f.Log
	for _, c := range all {
		if !c.copied && (c.loads() || !c.read && onlyLoads[c.action]) {
			log = log.Add(c.at, c.rows())
		}
	}
	*f.Log = log.Trimmed()
	f.LearnedAt, f.Rhythm, f.UsualRows = f.Now.UTC(), f.Log.Rhythm(), f.Log.Volume(f.Now.Add(-Memory))
}
