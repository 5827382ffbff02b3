package inflow

import (
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi/checkpoint"
	"hudi-sentinel/internal/report"
)

const (
	maxCheckpoints = 4
	// A topic of a thousand partitions has a position of 15 KB.
	maxTextBytes = 256
	// A writer whose checkpoint is archived and this old has been retired.
	retiredAfter = 7 * 24 * time.Hour
)

func (f *follower) addCheckpoints(c commit, isNew bool) {
	for _, now := range checkpoint.Read(c.Extra) {
		now.ID, now.Instant, now.At = cut(now.ID), c.instant, c.at
		writer := [2]string{now.Writer, now.ID}
		stored := slices.IndexFunc(f.Checkpoints, func(s report.Checkpoint) bool { return s.Writer == now.Writer && s.ID == now.ID })
		earlier, known := f.positions[writer]
		if !known && isNew && stored >= 0 {
			earlier, known = f.Checkpoints[stored], true
		}
		if fall, fell := checkpoint.Fell(earlier, now); known && fell {
			kind := report.PositionFell
			if now.Writer == report.WriterFlink && now.ID == checkpoint.FlinkID {
				kind = report.Restarted
			}
			f.note(report.Anomaly{Kind: kind, Instant: c.instant, At: c.at, From: fall.From, To: fall.To, Writer: now.Writer, Part: cut(fall.Part)})
		}
		f.positions[writer] = now
		if stored >= 0 {
			f.Checkpoints = slices.Delete(f.Checkpoints, stored, stored+1)
		}
		now.Position = cut(now.Position)
		f.Checkpoints = append(f.Checkpoints, now)
	}
}

func (f *follower) trimCheckpoints() {
	kept := slices.DeleteFunc(f.Checkpoints, func(c report.Checkpoint) bool {
		_, active := f.Ledger.Timeline.Write(c.Instant)
		return !active && f.Now.Sub(c.At) > retiredAfter
	})
	f.Checkpoints = kept[max(len(kept)-maxCheckpoints, 0):]
}

// cut marks what it shortens, so that a part of a position is never read as a whole one.
func cut(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
}
