package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/report"
)

const (
	// maxClaims bounds a name's item. Further tables go by their longer names.
	maxClaims = 50
	// maxNamesShown bounds the message of a name that several tables share.
	maxNamesShown = 20
)

// basis is why a table wants a name. A higher one is the stronger.
type basis int

const (
	byGuess   basis = iota // its folder's name, since no audit could read its own
	byTable                // from hoodie.properties and the location
	byCatalog              // its entry in Glue
	bySetting              // table_name
)

// claim is one table's wish for a name.
type claim struct {
	Location string    `json:"location"`
	Basis    basis     `json:"basis"`
	Since    time.Time `json:"since,omitzero"`
	// Use is the name that the table goes by.
	Use string `json:"use,omitempty"`
	// Lapses is set on a claim that was made for a table, until its own audit makes it.
	Lapses time.Time `json:"lapses,omitzero"`
}

// isElder reports whether the claim was taken over from the first release, which dated none.
func (c claim) isElder() bool { return c.Since.IsZero() }

// nameRecord is the item of one name: the record that pipelines read, and all
// that decides whose it is. So the item's revision orders every such decision.
type nameRecord struct {
	Record
	Claimants []claim `json:"claimants,omitempty"`
	// Holder is the last table that had the name. It gets it back if nobody else has by then.
	Holder string `json:"holder,omitempty"`
	// FromCatalog is true once a table has had the name by its entry in Glue.
	FromCatalog bool `json:"from_catalog,omitempty"`
	// HeldUntil and Released say when and why a holder last gave the name up.
	HeldUntil time.Time `json:"held_until,omitzero"`
	Released  string    `json:"released,omitempty"`
}

// contenders returns the claims that nothing outranks. The name stands for a table only if its claim is the only one.
func (n nameRecord) contenders() []claim {
	var best []claim
	for _, c := range n.Claimants {
		switch {
		case n.rank(c) < 0:
		case len(best) == 0 || n.rank(c) > n.rank(best[0]):
			best = []claim{c}
		case n.rank(c) == n.rank(best[0]) && c.Basis != byGuess:
			best = append(best, c)
		}
	}
	return best
}

// rank puts table_name first, then Glue if the name came from there, then the holder,
// and then each claim by its basis.
func (n nameRecord) rank(c claim) int {
	const holder = int(bySetting)
	switch holds := c.Location == n.Holder; {
	case c.Basis == bySetting:
		return holder + 3
	case c.Basis == byCatalog && holds:
		return holder + 2
	case c.Basis == byCatalog && n.FromCatalog:
		// The table that the entry has left may want the name too, by its hoodie.database.name.
		return holder + 1
	case holds && c.Basis != byGuess:
		return holder
	case c.Basis != byCatalog && c.Since.Before(n.HeldUntil):
		// It was there beside the holder, so it is another table or a copy, and
		// the holder's pipelines must not come to read its verdict.
		return -1
	}
	return int(c.Basis)
}

// owner returns the location that the name stands for, or "".
func (n nameRecord) owner() string {
	if best := n.contenders(); len(best) == 1 {
		return best[0].Location
	}
	return ""
}

func (n nameRecord) find(location string) int {
	return slices.IndexFunc(n.Claimants, func(c claim) bool { return c.Location == location })
}

// put adds a claim, or renews one, which keeps its age.
func (n *nameRecord) put(c claim) {
	switch i := n.find(c.Location); {
	case i >= 0:
		old := n.Claimants[i]
		if old.Lapses.IsZero() {
			c.Lapses = time.Time{}
		}
		c.Since, c.Use = old.Since, old.Use
		n.Claimants[i] = c
	case len(n.Claimants) < maxClaims || c.Basis == bySetting:
		n.Claimants = append(n.Claimants, c)
	}
}

// withdraw takes a table's claim off. lastSeen is until when the table is known to have been there.
func (n *nameRecord) withdraw(location string, lastSeen time.Time, why string) {
	i := n.find(location)
	if i < 0 {
		return
	}
	if n.Claimants = slices.Delete(n.Claimants, i, i+1); n.Holder == location {
		n.HeldUntil = later(n.HeldUntil, lastSeen).UTC()
	}
	if n.Holder == location || n.Released == "" {
		n.Released = why
	}
}

// whyNot says why the name has no verdict, or none for a table that is not its owner.
func (n nameRecord) whyNot(name string) *report.Failure {
	const handOver = "To give the name to one table, set that table's table_name."
	switch best := n.contenders(); {
	case len(best) > 1:
		return &report.Failure{
			Kind:    report.FailureNameConflict,
			Message: fmt.Sprintf("More than one table is named %s. Use one of these names: %s.", name, namesOf(best)),
			Remedy:  handOver + " If the table has moved, forget its old place with `hudi-sentinel retire LOCATION`.",
		}
	case len(best) == 1:
		return &report.Failure{
			Kind:    report.FailureNameConflict,
			Message: fmt.Sprintf("The name %s is kept for the table at %s, which has yet to be audited under it.", name, clip(best[0].Location, 300)),
			Remedy:  "Its record is here after its next audit.",
		}
	case len(n.Claimants) > 0:
		return &report.Failure{
			Kind:    report.FailureNoTable,
			Message: fmt.Sprintf("%s. The name %s does not pass by itself to a table that stood beside it: %s.", strings.TrimSuffix(n.Released, "."), name, namesOf(n.Claimants)),
			Remedy:  handOver,
		}
	}
	return &report.Failure{Kind: report.FailureNoTable, Message: n.Released, Remedy: "Use its new name, or stop waiting for a retired table. An audit that finds one brings it back."}
}

// verdictless is the record of a name that has no table's verdict to show. It shuts every gate.
func (n nameRecord) verdictless(name string, now time.Time) Record {
	claims := mapped(n.contenders(), func(c claim) string { return c.Location })
	r := report.New(name, cmp.Or(append(first(slices.Clone(claims), 1), n.Location)...), report.DepthTimeline, now)
	r.QualifiedName, r.Failure = name, n.whyNot(name)
	record := newRecord(r)
	record.Claims = claims
	return record
}

func namesOf(claims []claim) string {
	names := mapped(claims, func(c claim) string { return clip(cmp.Or(c.Use, c.Location), 300) })
	slices.Sort(names)
	if shown := first(names, maxNamesShown); len(shown) < len(names) {
		return strings.Join(shown, ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
