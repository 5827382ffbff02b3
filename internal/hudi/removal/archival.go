package removal

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

const (
	// archivalTime is how long after it has stored a file of the archive Hudi may still be deleting those instants.
	archivalTime = 10 * time.Minute

	logPrefix      = ".commits_.archive."
	manifestPrefix = "manifest_"
)

// isOfArchive leaves out layout 2's version file, which Hudi replaces at each archival and can do without.
func isOfArchive(key string) bool {
	dir, name := path.Split(key)
	if dir == hudi.MetaDir+"timeline/history/" {
		return path.Ext(name) == ".parquet" || manifestNumber(name) > 0
	}
	return strings.HasPrefix(dir, hudi.MetaDir) && strings.HasPrefix(name, logPrefix)
}

func manifestNumber(name string) int {
	digits, isManifest := strings.CutPrefix(name, manifestPrefix)
	if number, err := strconv.Atoi(digits); isManifest && err == nil {
		return number
	}
	return 0
}

// looksArchived reports whether a deleted commit was older than all that are left. Archival
// takes a commit's other files first, and spares one that has a savepoint.
func looksArchived(active *timeline.Timeline, key string) bool {
	commit, isInstant := timeline.ParseName(path.Base(key))
	_, remains := active.Write(commit.Time)
	_, savepointed := active.Find(commit.Time, timeline.ActionSavepoint)
	return isInstant && commit.Time < active.Start() && len(active.Commits()) > 0 && !remains && !savepointed
}

// notByArchival returns one of some deleted old commits and files of the archive that
// archival does not account for, or "". It goes by one listing, and opens no file.
func notByArchival(ctx context.Context, store storage.Store, dir string, keys []string, since time.Time) (string, error) {
	if len(keys) == 0 {
		return "", nil
	}
	listing, err := store.ListDir(ctx, dir)
	if err != nil {
		return "", err
	}
	for _, key := range keys {
		if !slices.ContainsFunc(listing.Objects, func(file storage.Object) bool { return accountsFor(file, path.Base(key), since) }) {
			return key, nil
		}
	}
	return "", nil
}

// accountsFor reports whether Hudi would have deleted a file once it had stored this one in the archive.
func accountsFor(file storage.Object, deleted string, since time.Time) bool {
	name := path.Base(file.Key)
	first, last, level := archive.Span(name)
	commit, isCommit := timeline.ParseName(deleted)
	switch isParquet := path.Ext(name) == ".parquet"; {
	case isCommit && isParquet:
		return commit.Time <= last
	case isCommit: // a log's name does not say what it holds, and S3 stores it only after the deletions
		return strings.HasPrefix(name, logPrefix) && file.ModTime.Add(archivalTime).After(since)
	case manifestNumber(deleted) > 0:
		return manifestNumber(name) >= manifestNumber(deleted)
	case path.Ext(deleted) == ".parquet": // files are merged into one of the next level
		from, to, below := archive.Span(deleted)
		return name == deleted || isParquet && level > below && first <= from && to <= last
	default:
		return name == deleted
	}
}
