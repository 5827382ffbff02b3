package census

import (
	"math/bits"

	"hudi-sentinel/internal/report"
)

// stepBits divides each doubling of size into 16 steps, so a percentile is off by a sixteenth at most.
const stepBits = 4

// Histogram sums up any number of sizes in constant memory.
type Histogram struct {
	report.Usage
	Max   int64
	steps [64 << stepBits]report.Usage
}

func (h *Histogram) add(size int64) {
	size = max(size, 0)
	shift := max(bits.Len64(uint64(size))-stepBits-1, 0)
	step := &h.steps[shift<<stepBits+int(size>>shift)]
	step.Files, step.Bytes = step.Files+1, step.Bytes+size
	h.Files, h.Bytes, h.Max = h.Files+1, h.Bytes+size, max(h.Max, size)
}

// Percentile returns the size that so many in a hundred do not exceed, or 0 if there are none.
func (h *Histogram) Percentile(percent int) int64 {
	seen := 0
	for _, step := range &h.steps {
		if seen += step.Files; step.Files > 0 && seen*100 >= h.Files*percent {
			return step.Bytes / int64(step.Files)
		}
	}
	return 0
}

// Describe returns the sizes as a report gives them, or nil if there are none.
func (h *Histogram) Describe() *report.FileSizes {
	if h.Files == 0 {
		return nil
	}
	sizes := &report.FileSizes{P10: h.Percentile(10), P50: h.Percentile(50), P90: h.Percentile(90), Max: h.Max}
	for _, step := range &h.steps {
		if step.Files > 0 {
			entry := bits.Len64(uint64(step.Bytes / int64(step.Files) / report.SizeBound(0)))
			sizes.Histogram = append(sizes.Histogram, make([]int, entry+1-len(sizes.Histogram))...)
			sizes.Histogram[entry] += step.Files
		}
	}
	return sizes
}
