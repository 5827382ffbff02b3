package report

import "time"

// Performance holds the figures that say why a table is slow or dear.
type Performance struct {
	FileSizes *FileSizes `json:"file_sizes"`
	// PartitionSkew is the largest partition's live bytes over the median partition's.
	PartitionSkew *float64 `json:"partition_skew"`
	// LogToBaseRatio is the bytes of live logs over those of live base files.
	LogToBaseRatio *float64 `json:"log_to_base_ratio"`
	// UncompactedHours is the age of the oldest live log, which is how stale a read-optimized query can be.
	UncompactedHours *float64 `json:"uncompacted_hours"`
	// WriteAmplification is the rows that the median recent write stored for each row that it changed.
	WriteAmplification *float64 `json:"write_amplification"`
	// CommitSeconds is how long the median recent write took, and CommitTrend is that over the baseline's.
	CommitSeconds  *float64        `json:"commit_seconds"`
	CommitTrend    *float64        `json:"commit_trend"`
	CommitBaseline *CommitBaseline `json:"commit_baseline"`
	Growth         *Growth         `json:"growth"`
}

// FileSizes describes the live file groups in bytes, each as its base file and logs together.
type FileSizes struct {
	P10 int64 `json:"p10"`
	P50 int64 `json:"p50"`
	P90 int64 `json:"p90"`
	Max int64 `json:"max"`
	// Histogram counts at i the groups that are below SizeBound(i) and in no earlier entry. It ends at the largest group.
	Histogram []int `json:"histogram"`
}

// SizeBound is the size at which an entry of FileSizes.Histogram ends: 64 KiB, and then twice the one before.
func SizeBound(i int) int64 { return 64 << 10 << i }

// CommitBaseline is the median of some earlier writes.
type CommitBaseline struct {
	Seconds float64   `json:"seconds"`
	Rows    int64     `json:"rows"` // that it changed
	At      time.Time `json:"at"`
}

// Growth is what the writes of the last Hours inserted, less what they deleted, as a daily rate.
type Growth struct {
	RowsPerDay  int64   `json:"rows_per_day"`
	BytesPerDay int64   `json:"bytes_per_day"`
	Hours       float64 `json:"hours"`
}
