package report

import "time"

// Writes is what a table's commits say of its data. Each audit carries it on from the last.
// The times that gates test are epoch seconds, which any client of the store can compare.
type Writes struct {
	// Through is the newest commit that it covers, and LearnedAt the start of the full audit that it builds on.
	Through   string    `json:"through"`
	LearnedAt time.Time `json:"learned_at,omitzero"`

	// WrittenAt is when rows were last inserted or updated. Partitions says the same of those written most recently.
	WrittenAt  *int64           `json:"written_at"`
	Partitions map[string]int64 `json:"partitions"`
	// EventTime is the latest that was committed, and EventPartition holds that row.
	EventTime       *int64 `json:"event_time"`
	EventPartition  string `json:"event_partition,omitempty"`
	EventLagSeconds *int64 `json:"event_lag_seconds"`
	// CommitSeconds is how long the newest write took.
	CommitSeconds *float64     `json:"commit_seconds"`
	Checkpoints   []Checkpoint `json:"checkpoints"`

	// NextDue and Rhythm are nil for a table that is young or irregular.
	NextDue *time.Time `json:"next_due"`
	Rhythm  *Rhythm    `json:"rhythm"`
	// UsualRows is what a commit may insert and update without being an anomaly.
	UsualRows *Range `json:"usual_rows"`

	// RowCount is nil unless it is exact. RowBounds then says what is known.
	RowCount  *int64 `json:"row_count"`
	RowBounds Range  `json:"row_bounds"`

	// Removal and Anomalies are those of the last day.
	Removal   *Removal  `json:"removal,omitempty"`
	Anomalies []Anomaly `json:"anomalies"`
}

// Rhythm is how a table is written.
type Rhythm struct {
	EverySeconds int64 `json:"every_seconds"`
	// GraceSeconds is how late a write may be.
	GraceSeconds int64 `json:"grace_seconds"`
	// QuietHours is a mask in hexadecimal of the week's hours, from Monday 00:00 UTC, in which the table rests.
	QuietHours string `json:"quiet_hours,omitempty"`
	// LapseSeconds is a recent gap that broke the rhythm, and may be the start of a new one.
	LapseSeconds int64 `json:"lapse_seconds,omitempty"`
}

// Range bounds a number of rows. Most is nil if nothing is known of it.
type Range struct {
	Least int64  `json:"least"`
	Most  *int64 `json:"most"`
}

// Exact returns the number if the bounds meet, or else nil.
func (r Range) Exact() *int64 {
	if r.Most == nil || *r.Most != r.Least {
		return nil
	}
	return r.Most
}

// Checkpoint is where one streaming writer would resume.
type Checkpoint struct {
	Writer string `json:"writer"`
	// ID tells apart writers of one kind, or the two positions that Flink may store.
	ID string `json:"id"`
	// Position ends in an ellipsis if it was cut.
	Position string `json:"position"`
	// Total is the position as one number: the sum of Kafka's offsets, a batch id or a time.
	Total *int64 `json:"total"`
	// Reset is a digest that changes when the operator moves the position.
	Reset   string    `json:"reset,omitempty"`
	Instant string    `json:"instant"`
	At      time.Time `json:"at"`
}

// Values of Checkpoint.Writer.
const (
	WriterStreamer            = "streamer"
	WriterStructuredStreaming = "structured-streaming"
	WriterFlink               = "flink"
)

// Removal is a commit that may have taken most of the table's rows. The row count says whether it did.
type Removal struct {
	Instant string    `json:"instant"`
	At      time.Time `json:"at"`
	// Unseen says that it happened before that commit, in history that no audit read.
	Unseen bool `json:"unseen,omitempty"`
	// RowsBefore is what the table held, and Deleted what Hudi counted and RowBounds.Most may still include.
	RowsBefore int64 `json:"rows_before"`
	Deleted    int64 `json:"deleted,omitempty"`
}

// Anomaly is something that one commit did.
type Anomaly struct {
	Kind    AnomalyKind `json:"kind"`
	Instant string      `json:"instant"`
	At      time.Time   `json:"at"`
	// From is the bound that was passed or the position that was left, and To what came.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Writer and Part say whose position it was, such as streamer and orders:3.
	Writer string `json:"writer,omitempty"`
	Part   string `json:"part,omitempty"`
}

// AnomalyKind names an anomaly.
type AnomalyKind string

// Kinds of anomaly.
const (
	Collapse     AnomalyKind = "collapse"
	Surge        AnomalyKind = "surge"
	PositionFell AnomalyKind = "position-fell"
	// Restarted is a fall of Flink's checkpoint id, which says nothing of its source.
	Restarted AnomalyKind = "restarted"
)
