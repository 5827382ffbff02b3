package health

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"hudi-sentinel/internal/storage"
)

// Two servers can each have an s3://lake/orders. The first on which an audit
// finds that table keeps the location as its key. Any other server's record is
// under s3://lake@SERVER/orders, which is no location, so no table can take it.

// usualServer is the server of a table without an endpoint_url.
const usualServer = "default"

// ErrOtherServer means that a record is not that of the table which the settings reach.
var ErrOtherServer = errors.New("the table is on another server")

var (
	serverInKey = regexp.MustCompile(`^(s3://[^/@]+)@[^/]+`)
	awsHost     = regexp.MustCompile(`\.(amazonaws\.com(\.cn)?|api\.aws)$`)
)

// Server names the server behind an endpoint_url, whichever way it is spelt.
// AWS's own endpoints all lead to the same buckets.
func Server(endpointURL string) string {
	u, err := url.Parse(strings.ToLower(endpointURL))
	if err != nil || u.Host == "" || awsHost.MatchString(u.Hostname()) {
		return usualServer
	}
	host := strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return host + url.PathEscape(strings.TrimRight(u.Path, "/"))
}

// LocationOf returns the table behind a key: State.Location, Table.Location or
// the answer of Locate.
func LocationOf(key string) (storage.Location, error) {
	return storage.ParseCanonical(serverInKey.ReplaceAllString(key, "$1"))
}

// LoadAt returns the state of the table that is reached at a location through an
// endpoint_url, which may be empty.
func (s *Store) LoadAt(ctx context.Context, location storage.Location, endpointURL string) (State, error) {
	state, err := s.Load(ctx, location.String())
	if err != nil || state.IsOn(endpointURL) {
		return state, err
	}
	return s.Load(ctx, keyOn(location.String(), endpointURL))
}

// IsOn reports whether the state can be that of a table behind an endpoint_url.
func (s State) IsOn(endpointURL string) bool { return Table{Server: s.Server}.IsOn(endpointURL) }

// IsOn is State.IsOn for an entry of the directory.
func (t Table) IsOn(endpointURL string) bool {
	return t.Server == "" || t.Server == Server(endpointURL)
}

// keyOn is the key of a bucket's table whose location another server has taken.
func keyOn(location, endpointURL string) string {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + bucket + "@" + Server(endpointURL) + rest[len(bucket):]
}

// noteServer binds the state to the server on which an audit found its table. One
// that found none binds nothing, so a mistyped endpoint cannot take the location.
func (s *State) noteServer(a Audit) {
	if location, err := LocationOf(s.Location); err == nil && location.IsS3() && a.Report.TableType != nil {
		s.Server = Server(a.EndpointURL)
	}
}
