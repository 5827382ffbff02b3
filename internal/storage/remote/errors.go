package remote

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"hudi-sentinel/internal/storage"
)

// ErrNotListing is a Bucket's error for a successful answer that holds something else, such as a proxy's page.
var ErrNotListing = errors.New("it is not a listing")

// BadCredentials is the Advice for credentials that were turned down.
const BadCredentials = "the credentials are wrong or have expired"

// Refusal is an answer other than success, from the storage or from the source of its credentials.
type Refusal struct {
	Status int    // 0 if the storage was not asked
	Kind   error  // one of package storage's, if any fits
	Advice string // what the user can do
	Said   string // the server's own words, without the request ids that would make one fault look like many
}

func (r *Refusal) Error() string {
	message := fmt.Sprintf("the server answered %d", r.Status)
	switch {
	case r.Kind != nil:
		message = r.Kind.Error()
	case r.Status == 0:
		message = "cannot get credentials"
	case isSlowDown(r):
		message = "the server kept asking to slow down: lower max_requests_per_second"
	}
	if r.Advice != "" {
		message += ": " + r.Advice
	}
	if said := strings.Join(strings.Fields(r.Said), " "); said != "" {
		message += fmt.Sprintf(" (%.600s)", storage.WithoutSignature(said))
	}
	return message
}

func (r *Refusal) Unwrap() error { return r.Kind }

// passes reports whether another attempt may fare better. A source of credentials has done its own retrying.
func (r *Refusal) passes() bool {
	return r.Status >= 500 && r.Status != http.StatusNotImplemented || r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return 0
}

func isSlowDown(err error) bool {
	return statusOf(err) == http.StatusTooManyRequests || statusOf(err) == http.StatusServiceUnavailable
}

// explain drops the request's URL, which may hold a token. It hides any other cause from
// errors.Is, because a parser would take io.ErrUnexpectedEOF for a truncated file.
func explain(err error) error {
	unsent, ok := errors.AsType[*url.Error](err)
	if ok {
		err = unsent.Err
	}
	switch {
	case statusOf(err) != 0, errors.Is(err, storage.ErrStalled):
		return err
	case ok:
		return errors.New("cannot reach the server: " + storage.WithoutSignature(err.Error()))
	default:
		return fmt.Errorf("%w: %.200s", storage.ErrGarbled, storage.WithoutSignature(err.Error()))
	}
}
