package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

// Naming is what a table would be called if it were the only one.
type Naming struct {
	// Own is its table_name, which makes it Given, or else its hoodie.table.name or its folder's.
	Own   string `json:"own"`
	Given bool   `json:"given,omitempty"`
	// Qualified is database.table. It is empty until an audit has read the table.
	Qualified string `json:"qualified,omitempty"`
	InCatalog bool   `json:"in_catalog,omitempty"`
	// Since is when the table was first seen under Own.
	Since time.Time `json:"since,omitzero"`
	// Audited is false if the naming was only taken over from the first release's Name.
	Audited bool `json:"audited,omitempty"`

	// The rest is only for Introduce. Elder says that the first release has audited the table,
	// and Queued that its audit may take a while, in which a copy must not take its names.
	Elder, Queued bool `json:"-"`
}

// wish is a name that a table would take.
type wish struct {
	name  string
	basis basis
}

func (n Naming) own() wish {
	if n.Given {
		return wish{storedName(n.Own), bySetting}
	}
	return wish{storedName(n.Own), byTable}
}

// longer returns the names that tell a table from others of its name, the best
// first. The last is its location, which no other table can take.
func (n Naming) longer(location string) []wish {
	last := wish{storedName(location), bySetting}
	if n.Qualified == "" {
		return []wish{last}
	}
	qualified := wish{storedName(n.Qualified), byTable}
	if n.InCatalog {
		qualified.basis = byCatalog
	}
	if table, err := LocationOf(location); err == nil {
		location = table.String()
	}
	return []wish{qualified, {storedName(report.InFolder(location, n.Own)), byTable}, last}
}

// isFor refuses a name that is another table's location, so that a gate by location is never misled.
func (w wish) isFor(location string) bool {
	_, notALocation := LocationOf(w.name)
	return notALocation != nil || w.name == storedName(location)
}

// adoptName gives a state of the first release the one claim that it had.
func (s *State) adoptName() {
	if s.Exists() && s.Retired == nil && s.Naming.Own == "" {
		s.Naming, s.Names = Naming{Own: s.Name, Since: s.FirstAudit}, []string{s.Name}
	}
}

// GivenName returns the table_name that the table was last audited with, if any. The
// first release did not note that, so a name that it stored for one table counts as given.
func (s State) GivenName() string {
	if s.Naming.Given || !s.Naming.Audited && !s.NameGuessed && len(s.Rivals)+len(s.Waiting) == 0 {
		return cmp.Or(s.Naming.Own, s.Name)
	}
	return ""
}

// naming is one table's dealings with its names in one transaction.
type naming struct {
	store *Store
	state *State
	now   time.Time
	items []*nameItem
}

// settleNames claims the names that a table wants, gives up those that it no
// longer does, and notes in the state which it has. Nothing is written yet.
func (s *Store) settleNames(ctx context.Context, before State, state *State, now time.Time) (*naming, error) {
	n := &naming{store: s, state: state, now: now}
	state.Names, state.Waiting, state.NameNotes, state.Rivals = nil, nil, nil, nil
	if state.Exists() && state.Retired == nil {
		if err := n.claimAll(ctx, before); err != nil {
			return nil, err
		}
	}
	// A table that was retired while its place was empty may have moved, to where one has appeared since.
	lastSeen := now
	if failure := before.Merged.Failure; state.Retired != nil && failure != nil && failure.Kind == report.FailureNoTable {
		lastSeen = later(before.LastSuccess(), before.FirstAudit)
	}
	for _, name := range slices.Concat(before.Names, before.Waiting) {
		if n.loaded(name) != nil {
			continue
		}
		item, err := n.load(ctx, name)
		if err != nil {
			return nil, err
		}
		item.withdraw(state.Location, lastSeen, released(*state))
	}
	return n, nil
}

func (n *naming) claimAll(ctx context.Context, before State) error {
	state := n.state
	hasOwn, err := n.claim(ctx, state.Naming.own())
	if err != nil {
		return err
	}
	long, longer := "", state.Naming.longer(state.Location)
	if !hasOwn && !state.Naming.InCatalog && !slices.Contains(before.Names, longer[0].name) {
		if wait, err := n.elderComesFirst(ctx); err != nil {
			return err
		} else if wait {
			longer = longer[len(longer)-1:]
		}
	}
	for _, w := range longer {
		needed := long == "" && (state.Naming.Qualified != "" || !hasOwn)
		// Pipelines may wait at a longer name that the table once needed.
		if !needed && (before.Naming.Qualified == "" || !slices.Contains(before.Names, w.name)) {
			continue
		}
		has, err := n.claim(ctx, w)
		if err != nil {
			return err
		}
		if has {
			long = cmp.Or(long, w.name)
		}
	}
	state.Name = cmp.Or(append(slices.Clone(state.Names), state.Location)...) // its own, or else the best longer one
	state.QualifiedName = cmp.Or(long, state.Name)
	for _, item := range n.items {
		if i := item.find(state.Location); i >= 0 {
			item.Claimants[i].Use = state.Name
		}
		if item.owner() != state.Location && !state.NameGuessed {
			state.NameNotes = append(state.NameNotes, item.note(state.QualifiedName))
		}
	}
	return nil
}

// elderComesFirst reports whether a newcomer shares its short name with a table of the first
// release that has yet to claim its database.table. The newcomer may be a copy, which wants the same.
func (n *naming) elderComesFirst(ctx context.Context) (bool, error) {
	short := n.loaded(n.state.Naming.own().name)
	if short == nil || slices.ContainsFunc(short.Claimants, func(c claim) bool { return c.Location == n.state.Location && c.isElder() }) {
		return false, nil
	}
	for _, c := range short.Claimants {
		if !c.isElder() || c.Basis == byGuess {
			continue
		}
		elder, err := n.store.Load(ctx, c.Location)
		gone := elder.Merged.Failure != nil && elder.Merged.Failure.Kind == report.FailureNoTable
		if err != nil || elder.Exists() && elder.Naming.Qualified == "" && !gone {
			return true, err
		}
	}
	return false, nil
}

// claim asks for a name, and reports whether the table has it.
func (n *naming) claim(ctx context.Context, w wish) (bool, error) {
	state := n.state
	if !w.isFor(state.Location) {
		return false, nil
	}
	if item := n.loaded(w.name); item != nil {
		return item.owner() == state.Location, nil
	}
	item, err := n.load(ctx, w.name)
	if err != nil {
		return false, err
	}
	if state.NameGuessed && w.name != storedName(state.Location) {
		// A mistyped location must not shut the gate of the table that it resembles. Only
		// a table that was introduced with others, and may well be there, keeps its place.
		i, failure := item.find(state.Location), state.Merged.Failure
		if w.basis = byGuess; i >= 0 && failure != nil && failure.Kind != report.FailureNoTable {
			w.basis = item.Claimants[i].Basis
		}
	}
	item.put(claim{Location: state.Location, Basis: w.basis, Since: state.Naming.Since})
	if item.owner() != state.Location {
		state.Waiting = append(state.Waiting, w.name)
		return false, nil
	}
	state.Names = append(state.Names, w.name)
	return true, nil
}

func (n *naming) loaded(name string) *nameItem {
	if i := slices.IndexFunc(n.items, func(item *nameItem) bool { return item.name == name }); i >= 0 {
		return n.items[i]
	}
	return nil
}

func (n *naming) load(ctx context.Context, name string) (*nameItem, error) {
	item, err := n.store.loadName(ctx, name, n.now)
	n.items = append(n.items, item)
	return item, err
}

// writes returns the items of the names, with the table's record under each that
// it has, and the other tables that lose a name by them.
func (n *naming) writes() (writes []kv.Item, displaced []string, err error) {
	record := n.state.Record()
	for _, item := range n.items {
		var own *Record
		if slices.Contains(n.state.Names, item.name) {
			own = &record
		}
		more, err := item.write(own, n.now)
		if err != nil {
			return nil, nil, err
		}
		writes = append(writes, more...)
		if other := item.displaced(); other != "" && other != n.state.Location {
			displaced = append(displaced, other)
		}
	}
	return writes, displaced, nil
}

// note tells a table's readers why it does not answer to a name.
func (n *nameItem) note(instead string) string {
	why := "belonged to another table"
	switch best := n.contenders(); {
	case len(best) == 1:
		why = "belongs to the table at " + clip(best[0].Location, 300)
	case len(best) > 1:
		why = fmt.Sprintf("is shared by %d tables, and opens no gate", len(best))
	}
	return fmt.Sprintf("The name %s %s. This table answers to %s.", n.name, why, instead)
}

func released(state State) string {
	if state.Retired != nil {
		return fmt.Sprintf("The table was retired at %s: %s", state.Retired.At.Format(time.RFC3339), state.Retired.Reason)
	}
	return fmt.Sprintf("The table at %s is now named %s.", state.Location, state.Name)
}

// resettle brings a table's names up to date without an audit.
func (s *Store) resettle(ctx context.Context, location string, now time.Time) error {
	_, err := s.transact(ctx, location, now, step{change: func(state *State) error {
		if !state.Exists() || state.Retired != nil {
			return kv.ErrUnchanged
		}
		return nil
	}})
	return err
}
