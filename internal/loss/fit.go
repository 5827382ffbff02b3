package loss

import (
	"encoding/json"
	"slices"
)

// What a stored account has room for.
const (
	MaxLosses = 100
	// MaxFiles lost files can be known one by one. A loss beyond them ends only by being accepted.
	MaxFiles = 4000
	// sampleBytes is for each kind.
	sampleBytes = 5000
)

// Fit returns a reconciled account in under 100 KiB of JSON. Totals stay exact,
// and no open loss becomes an accepted one.
func Fit(known []Loss) []Loss {
	all := slices.Clone(known)
	for _, alike := range []bool{true, false} {
		all = folded(all, alike)
	}
	files, room := MaxFiles, map[Kind]int{}
	for _, accepted := range []bool{false, true} {
		for i := range all {
			if l := &all[i]; l.Accepted == accepted {
				l.Prints = l.Prints[:min(len(l.Prints), files)]
				files -= len(l.Prints)
				l.Sample, room[l.Kind] = l.fitted(room[l.Kind])
			}
		}
	}
	return all
}

// folded joins neighbours of one kind, oldest first, until the account is short
// enough. It spares a kind that keeps to its share of the room, and with alike
// it joins no accepted loss to an open one.
func folded(all []Loss, alike bool) []Loss {
	surplus, count := len(all)-MaxLosses, map[Kind]int{}
	for _, l := range all {
		count[l.Kind]++
	}
	var kept []Loss
	for _, l := range all {
		last, crowded := len(kept)-1, surplus > 0 && count[l.Kind] > MaxLosses/len(kinds)
		if crowded && last >= 0 && kept[last].Kind == l.Kind && (!alike || kept[last].Accepted == l.Accepted) {
			kept[last] = kept[last].plus(l)
			surplus--
			count[l.Kind]--
		} else {
			kept = append(kept, l)
		}
	}
	return kept
}

// fitted returns as much of an open loss's sample as fits beside the bytes that its kind has used.
func (l Loss) fitted(used int) (Sample, int) {
	keep := func(texts ...string) (kept []string) {
		for _, text := range texts {
			if size := jsonBytes(text); !l.Accepted && used+size <= sampleBytes {
				kept, used = append(kept, text), used+size
			}
		}
		return kept
	}
	var s Sample
	if len(keep(l.WayBack)) > 0 {
		s.WayBack = l.WayBack
	}
	s.Partitions, s.Evidence, s.Paths = keep(l.Partitions...), keep(l.Evidence...), keep(l.Paths...)
	return s, used
}

func jsonBytes(text string) int {
	data, _ := json.Marshal(text)
	return len(data) + 1
}
