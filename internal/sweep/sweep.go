// Package sweep moves files that no write owns out of a table, and back again.
// Only it and package undelete change a table's storage.
//
// Package orphan decides which files may go.
package sweep

import (
	"errors"
	"fmt"
	"time"

	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/sweep/place"
)

// SchemaVersion is that of the plan, the audit log and the quarantine's manifests.
const SchemaVersion = 1

// Limits of a sweep.
const (
	DefaultOlderThan = orphan.UsualAge
	MinOlderThan     = orphan.LeastAge
	// MaxPercent of the bytes of a table's data files may go without AllowLarge.
	MaxPercent = orphan.MaxPercent
)

var (
	// ErrRefused means that the table is in a state in which nothing can be proved.
	ErrRefused = orphan.ErrRefused
	// ErrTooMuch means that the plan exceeds MaxPercent.
	ErrTooMuch = errors.New("the sweep is too large")
	// ErrInvalid means that the request itself is wrong.
	ErrInvalid = errors.New("invalid sweep")
)

// Sweeper sweeps one table.
type Sweeper struct {
	Table place.Place
	// OlderThan spares newer files. It must be at least MinOlderThan.
	OlderThan  time.Duration
	AllowLarge bool
	Now        func() time.Time
	// Log may be nil.
	Log *Log

	// Workers is the number of files handled at once, and BatchFiles the most
	// that go on one re-check. Zero means 8 and 1,000.
	Workers, BatchFiles int
}

// File is the decision on one file that is not plainly live.
type File struct {
	Path     string          `json:"path"`
	Bytes    int64           `json:"bytes"`
	Decision orphan.Decision `json:"decision"`
	Rule     orphan.Rule     `json:"rule"`
	// Outcome is set once a deletion has been attempted.
	Outcome Outcome `json:"outcome,omitempty"`
	Error   string  `json:"error,omitempty"`

	modTime time.Time
}

// Outcome is what became of a file.
type Outcome string

// Outcomes.
const (
	Deleted  Outcome = "deleted"
	Restored Outcome = "restored"
	Present  Outcome = "already-present"
	Failed   Outcome = "failed"
)

// Plan is a sweep's decisions and, once applied, its results.
type Plan struct {
	SchemaVersion int    `json:"schema_version"`
	Location      string `json:"location"`
	Applied       bool   `json:"applied"`
	// Quarantine is the folder that holds this run's files, if it took any.
	Quarantine string    `json:"quarantine,omitempty"`
	Cutoff     time.Time `json:"cutoff"`
	// Warnings name what could not be read, and so kept files.
	Warnings []string `json:"warnings"`
	Summary  Summary  `json:"summary"`
	Files    []File   `json:"files"` // sorted by path
}

// Summary counts a sweep.
type Summary struct {
	Scanned        int64 `json:"scanned"`     // objects outside .hoodie/
	TableBytes     int64 `json:"table_bytes"` // of base and log files
	Planned        int   `json:"planned"`
	PlannedBytes   int64 `json:"planned_bytes"`
	Deleted        int   `json:"deleted"`
	Failed         int   `json:"failed"`
	BytesReclaimed int64 `json:"bytes_reclaimed"`
}

// Percent is the share of the table's bytes that the plan deletes.
func (s Summary) Percent() float64 {
	return 100 * float64(s.PlannedBytes) / float64(max(s.TableBytes, 1))
}

// TooLarge reports whether applying the plan needs AllowLarge.
func (s Summary) TooLarge() bool { return s.PlannedBytes*100 > s.TableBytes*MaxPercent }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
