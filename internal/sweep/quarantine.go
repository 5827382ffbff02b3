package sweep

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep/place"
)

const (
	manifestPrefix   = "manifest-"
	maxManifestBytes = 16 << 20
)

// quarantine is one table's part of a place that many tables and runs may share:
//
//	<table>/<run>/files/<path in the table>
//	<table>/<run>/manifest-<batch>.json
//
// Nothing in it is ever overwritten or deleted. A copy that no manifest names is
// from a run that stopped before it deleted the original.
type quarantine struct {
	place place.Place
	table storage.Location
	dir   string
}

type manifest struct {
	SchemaVersion int             `json:"schema_version"`
	Table         string          `json:"table"`
	Files         []manifestEntry `json:"files"`
}

type manifestEntry struct {
	Path     string      `json:"path"`
	Bytes    int64       `json:"bytes"`
	SHA256   string      `json:"sha256"`
	Modified time.Time   `json:"modified"`
	Rule     orphan.Rule `json:"rule"`
}

// heldFile is a manifest's entry, with the key of its copy.
type heldFile struct {
	manifestEntry
	key string
}

var unsafeInNames = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func (s *Sweeper) quarantine(p place.Place) (*quarantine, error) {
	table, location := s.Table.Location(), p.Location()
	switch {
	case table.Contains(location):
		return nil, invalid("the quarantine %s is inside the table, where readers would find its files", location)
	case location.Contains(table):
		return nil, invalid("the quarantine %s holds the table, which its lifecycle rule would then expire", location)
	case underMetaDir(location):
		return nil, invalid("the quarantine %s is under a table's %s", location, hudi.MetaDir)
	}
	const longestName, hashBytes = 64, 6
	name := unsafeInNames.ReplaceAllString(path.Base(table.String()), "_")
	hash := sha256.Sum256([]byte(table.String()))
	return &quarantine{p, table, fmt.Sprintf("%.*s-%x/", longestName, name, hash[:hashBytes])}, nil
}

// checkInNoTable keeps the copies, and the lifecycle rule that expires them, out of
// other tables. It also shows, before any work, that the place can be reached.
func (q *quarantine) checkInNoTable(ctx context.Context) error {
	for p, above := q.place, false; p != nil; p, above = p.Parent(), true {
		switch listing, err := p.Store().ListDir(ctx, hudi.MetaDir); {
		case above && errors.Is(err, storage.ErrAccessDenied): // a policy may stop at the quarantine
		case err != nil:
			return fmt.Errorf("read the quarantine: %w", err)
		case slices.ContainsFunc(listing.Objects, func(o storage.Object) bool { return strings.HasPrefix(o.Key, hudi.PropertiesKey) }):
			return invalid("the quarantine %s is part of the Hudi table %s", q.place.Location(), p.Location())
		}
	}
	return nil
}

func newRunID(now time.Time) string {
	const randomLetters = 8
	return now.UTC().Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text()[:randomLetters])
}

func (q *quarantine) runLocation(run string) storage.Location {
	return q.place.Location().Join(q.dir + run)
}

func (q *quarantine) fileKey(run, path string) string { return q.dir + run + "/files/" + path }

func (q *quarantine) writeManifest(ctx context.Context, run string, batch int, files []manifestEntry) error {
	data, err := json.MarshalIndent(manifest{SchemaVersion, q.table.String(), files}, "", "  ")
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%s%s/%s%06d.json", q.dir, run, manifestPrefix, batch)
	if err := q.place.Put(ctx, key, data); err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	return verify(ctx, q.place, key, int64(len(data)), hex.EncodeToString(sum[:]))
}

// contents returns what the manifests name, newest run first, and the reason for
// each manifest that cannot be used.
func (q *quarantine) contents(ctx context.Context) (held []heldFile, problems []error, err error) {
	runs, err := q.place.Store().ListDir(ctx, q.dir)
	if err != nil {
		return nil, nil, err
	}
	for _, runDir := range slices.Backward(runs.Dirs) {
		listing, err := q.place.Store().ListDir(ctx, runDir)
		if err != nil {
			return nil, nil, err
		}
		for _, object := range listing.Objects {
			if name := path.Base(object.Key); !strings.HasPrefix(name, manifestPrefix) || path.Ext(name) != ".json" {
				continue
			}
			entries, err := q.readManifest(ctx, object.Key)
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", q.place.Location().Join(object.Key), err))
			}
			for _, entry := range entries {
				held = append(held, heldFile{entry, q.fileKey(path.Base(runDir), entry.Path)})
			}
		}
	}
	return held, problems, ctx.Err()
}

func (q *quarantine) readManifest(ctx context.Context, key string) ([]manifestEntry, error) {
	data, err := storage.ReadAll(ctx, q.place.Store(), key, maxManifestBytes)
	if err != nil {
		return nil, err
	}
	var m manifest
	err = json.Unmarshal(data, &m) // it goes on after a field of another type, so the version is known
	switch {
	case m.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("manifest version %d needs a newer hudi-sentinel: this one reads version %d", m.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, fmt.Errorf("not a manifest: %w", err)
	case m.SchemaVersion < 1:
		return nil, errors.New("not a manifest: it has no schema_version")
	case m.Table != q.table.String():
		return nil, fmt.Errorf("it is for another table, %q", m.Table)
	}
	for _, entry := range m.Files {
		if !orphan.Movable(entry.Path) {
			return nil, fmt.Errorf("it names %q, which is no data file of the table", entry.Path)
		}
	}
	return m.Files, nil
}

// errDiffers means that a file was read whole and is not what it should be.
var errDiffers = errors.New("differs from the original")

// digest returns the SHA-256 of a file that must have this size. An ETag would
// be cheaper, but is no checksum for multipart or KMS-encrypted objects.
func digest(ctx context.Context, p place.Place, key string, size int64) (string, error) {
	body, err := p.Store().Open(ctx, key, 0, -1)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	hash := sha256.New()
	read, err := io.Copy(hash, place.Interruptible(ctx, body))
	if err != nil {
		return "", err
	}
	if read != size {
		return "", fmt.Errorf("%s %w: it has %d bytes, not %d", p.Location().Join(key), errDiffers, read, size)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func verify(ctx context.Context, p place.Place, key string, size int64, want string) error {
	got, err := digest(ctx, p, key, size)
	if err == nil && got != want {
		return fmt.Errorf("%s %w: its SHA-256 is %s, not %s", p.Location().Join(key), errDiffers, got, want)
	}
	return err
}
