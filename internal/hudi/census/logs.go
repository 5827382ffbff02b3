package census

import (
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/report"
)

// A group is behind once its oldest log has waited for HeavyLogWait and its logs
// outweigh its base file, or for AnyLogWait whatever they weigh.
const HeavyLogWait, AnyLogWait = 24 * time.Hour, 7 * 24 * time.Hour

// Backlog is the live logs of some file groups, beside their base files.
type Backlog struct {
	Logs      report.Usage
	BaseBytes int64
	// Oldest is when the oldest log was stored, or zero if there is none or storage does not say.
	Oldest time.Time
}

func (b *Backlog) addFile(file *filegroup.File) {
	switch {
	case file.Owner.Orphan():
	case file.Kind == hudi.Base:
		b.BaseBytes += file.Size
	case file.Kind == hudi.Log && file.Size > rollbackBlockBytes:
		b.merge(Backlog{Logs: report.Usage{Files: 1, Bytes: file.Size}, Oldest: file.ModTime})
	}
}

func (b *Backlog) merge(other Backlog) {
	if other.Logs.Files > 0 && (b.Logs.Files == 0 || other.Oldest.Before(b.Oldest)) {
		b.Oldest = other.Oldest
	}
	b.Logs.Files += other.Logs.Files
	b.Logs.Bytes += other.Logs.Bytes
	b.BaseBytes += other.BaseBytes
}

func (b *Backlog) behind(now time.Time) bool {
	if b.Oldest.IsZero() {
		return false
	}
	wait := now.Sub(b.Oldest)
	return wait > AnyLogWait || wait > HeavyLogWait && b.Logs.Bytes > b.BaseBytes
}
