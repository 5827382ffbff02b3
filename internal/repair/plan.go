// Package repair plans, guards and verifies repairs, with one file for each kind.
// It never changes a table: Hudi's own client does, in a Spark job.
package repair

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

// SchemaVersion is the version of a plan, an outcome and the stored items.
const SchemaVersion = 1

// MaxInstants bounds the targets of one repair. Further ones wait for the next one.
const MaxInstants = 50

// Plan is the workflow's input. It is a request and no more: it holds no
// settings, and the guard believes none of it without reading the table.
type Plan struct {
	SchemaVersion       int       `json:"schema_version"`
	Operation           Operation `json:"operation"`
	TableName           string    `json:"table_name"`
	Location            string    `json:"location"`
	StorageBucket       string    `json:"storage_bucket"`
	TablePrefix         string    `json:"table_prefix"`
	TargetInstants      []string  `json:"target_instants"`
	UncleanedFilesCount *int      `json:"uncleaned_files_count"`
	Reason              string    `json:"reason"`
	Attempt             int       `json:"attempt"`
	// NamedInstants are the targets that are not rollback_safe, and that a
	// person named.
	NamedInstants []string `json:"named_instants"`
	// RequestedBy is empty when an audit started the repair.
	RequestedBy string `json:"requested_by,omitempty"`
	// LatestCleanInstant tells one overdue clean from the next.
	LatestCleanInstant string `json:"latest_clean_instant,omitempty"`
	// Server is where the plan's table was read, if that is not AWS.
	Server string `json:"server,omitempty"`
	// Record is the key of the table's record, if another server's table has the location.
	Record string `json:"record,omitempty"`

	// StateMachine is the table's own workflow; empty means the stack's.
	StateMachine string  `json:"-"`
	Routing      Routing `json:"-"`
}

// Of returns the plan for the table whose record has that key.
func (p Plan) Of(record string) Plan {
	if record != p.Location {
		p.Record = record
	}
	return p
}

// Key tells the plan's table from every other, on any server.
func (p Plan) Key() string { return cmp.Or(p.Record, p.Location) }

// Narrowed returns the plan for some of its instants.
func (p Plan) Narrowed(instants []string) Plan {
	p.TargetInstants = instants
	p.Reason = p.Operation.kind().targets().reason(p)
	return p
}

var instantPattern = regexp.MustCompile(`^[0-9]{14,20}$`)

// CheckInstant rejects text that is not an instant time.
func CheckInstant(instant string) error {
	if !instantPattern.MatchString(instant) {
		return fmt.Errorf("%.40q is not an instant: expected 14 to 20 digits, such as 20260307162458438", instant)
	}
	return nil
}

// Normalize checks a plan from outside, and completes one that has only
// storage_bucket, table_prefix and target_instants.
func (p *Plan) Normalize() (storage.Location, error) {
	if p.SchemaVersion > SchemaVersion {
		return storage.Location{}, fmt.Errorf("the plan has schema_version %d and this release reads up to %d", p.SchemaVersion, SchemaVersion)
	}
	if p.Operation == "" {
		p.Operation = Rollback
	}
	if _, err := ParseOperation(string(p.Operation)); err != nil {
		return storage.Location{}, err
	}
	if err := p.checkInstants(); err != nil {
		return storage.Location{}, err
	}
	p.TargetInstants = sortedSet(p.TargetInstants)
	location, err := p.locate()
	if err != nil {
		return location, err
	}
	p.Location = location.String()
	if recorded, err := health.LocationOf(p.Record); p.Record != "" && (err != nil || recorded != location) {
		return location, fmt.Errorf("location says %s, but record says %s", location, p.Record)
	}
	return location, nil
}

func (p *Plan) checkInstants() error {
	switch n := len(p.TargetInstants); {
	case !p.Operation.TakesInstants() && n > 0:
		return fmt.Errorf("%s takes no target_instants", p.Operation)
	case p.Operation.TakesInstants() && (n == 0 || n > MaxInstants):
		return fmt.Errorf("a %s takes 1 to %d target_instants, not %d", p.Operation.Noun(), MaxInstants, n)
	}
	for _, instant := range p.TargetInstants {
		if err := CheckInstant(instant); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) locate() (storage.Location, error) {
	if p.StorageBucket == "" {
		if p.Location == "" {
			return storage.Location{}, errors.New("the plan has neither location nor storage_bucket")
		}
		return readLocation(p.Location)
	}
	split, err := readLocation("s3://" + p.StorageBucket + "/" + strings.Trim(p.TablePrefix, "/"))
	if err != nil || p.Location == "" {
		return split, err
	}
	whole, err := readLocation(p.Location)
	if err == nil && whole != split {
		err = fmt.Errorf("location says %s, but storage_bucket and table_prefix say %s", whole, split)
	}
	return whole, err
}

// readLocation takes a plan of the product's own as it is, and a person's as typed.
func readLocation(text string) (storage.Location, error) {
	if location, err := storage.ParseCanonical(text); err == nil {
		return location, nil
	}
	return storage.ParseLocation(text)
}

// ExecutionName derives from the table, the operation, the instants and the
// attempt alone, so that starting the same attempt twice runs it once.
func (p Plan) ExecutionName() string {
	instants := sortedSet(p.TargetInstants)
	sum := sha256.Sum256([]byte(p.Key() + "\x00" + strings.Join(instants, ",")))
	folder := p.Location[strings.LastIndex(p.Location, "/")+1:]
	return fmt.Sprintf("%s-%.32s-%x-%d", p.Operation, notNameSafe.ReplaceAllString(folder, "_"), sum[:10], p.Attempt)
}

var notNameSafe = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// sortedSet returns a sorted copy without repeats, never nil.
func sortedSet(values []string) []string {
	set := append([]string{}, values...)
	slices.Sort(set)
	return slices.Compact(set)
}
