package fleet

import (
	"errors"
	"fmt"
	"strings"

	"hudi-sentinel/internal/storage"
)

// ErrOutOfScope is a location that a deployment must not read.
var ErrOutOfScope = errors.New("outside the stack's scope")

// Scope is the bucket prefixes that a deployment may read. It never holds a
// local folder, and an empty one holds nothing.
type Scope []storage.Location

// Check returns ErrOutOfScope unless the location is at or below a prefix.
func (s Scope) Check(location storage.Location) error {
	for _, prefix := range s {
		if !location.IsLocal() && prefix.Contains(location) {
			return nil
		}
	}
	return fmt.Errorf("%w (%s)", ErrOutOfScope, s)
}

func (s Scope) String() string {
	if len(s) == 0 {
		return "empty"
	}
	prefixes := make([]string, len(s))
	for i, prefix := range s {
		prefixes[i] = prefix.String()
	}
	return strings.Join(prefixes, ", ")
}
