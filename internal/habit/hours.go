package habit

import (
	"encoding/hex"
	"time"
)

const hoursPerWeek = 168

// hours is a set of the week's hours, from Monday 00:00 UTC and the highest bit.
type hours [hoursPerWeek / 8]byte

func hourOfWeek(t time.Time) int {
	const mondayToEpoch = 3 * 24
	return int(uint64(t.Unix()/3600+mondayToEpoch) % hoursPerWeek)
}

func parseHours(text string) (h hours) {
	mask, _ := hex.DecodeString(text)
	copy(h[:], mask)
	return h
}

func (h hours) String() string {
	if h == (hours{}) {
		return ""
	}
	return hex.EncodeToString(h[:])
}

func (h *hours) set(hour int) { h[hour/8] |= 0x80 >> (hour % 8) }

func (h hours) has(t time.Time) bool {
	hour := hourOfWeek(t)
	return h[hour/8]&(0x80>>(hour%8)) != 0
}

// skip returns t or, if one of the hours comes within reach of it, their end.
func (h hours) skip(t time.Time, reach time.Duration) time.Time {
	if h == (hours{}) {
		return t
	}
	end := t
	for hour := t.Truncate(time.Hour); !hour.After(end.Add(reach)) && hour.Sub(t) < week; hour = hour.Add(time.Hour) {
		if h.has(hour) {
			end = hour.Add(time.Hour)
		}
	}
	return end
}
