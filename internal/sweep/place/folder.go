package place

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
)

// Folder is a Place on a local or mounted file system. It changes nothing through
// a symbolic link below its root, since the file behind one may be anyone's.
type Folder struct{ dir string }

// NewFolder returns the place at an absolute path, which need not exist yet.
func NewFolder(dir string) *Folder { return &Folder{resolve(dir)} }

// resolve follows the links in as much of a path as exists, so that two names of
// one folder compare equal.
func resolve(dir string) string {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return real
	}
	if parent := filepath.Dir(dir); parent != dir {
		return filepath.Join(resolve(parent), filepath.Base(dir))
	}
	return dir
}

// Location implements Place.
func (f *Folder) Location() storage.Location { return storage.Location{Path: f.dir} }

// Store implements Place.
func (f *Folder) Store() storage.Store { return folder.New(f.dir) }

// Parent implements Place.
func (f *Folder) Parent() Place {
	if parent := filepath.Dir(f.dir); parent != f.dir {
		return &Folder{parent}
	}
	return nil
}

// IsLink implements Place.
func (f *Folder) IsLink(key string) bool {
	_, err := f.path(key)
	return errors.Is(err, errLink)
}

var errLink = errors.New("is a link or a special file, which a sweep leaves alone")

// path returns where a key lies, unless that is outside the root or behind a link.
func (f *Folder) path(key string) (string, error) {
	if key != path.Clean(key) || !filepath.IsLocal(filepath.FromSlash(key)) {
		return "", fmt.Errorf("%q is not a path below %s", key, f.dir)
	}
	name := f.dir
	for segment := range strings.SplitSeq(key, "/") {
		name = filepath.Join(name, segment)
		if info, err := os.Lstat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return "", fmt.Errorf("%s %w", name, errLink)
		}
	}
	return name, nil
}

func (f *Folder) stat(key string) (fs.FileInfo, error) {
	name, err := f.path(key)
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", name, storage.ErrNotFound)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder", name)
	default:
		return info, err
	}
}

// Stat implements Place.
func (f *Folder) Stat(_ context.Context, key string) (Version, error) {
	info, err := f.stat(key)
	if err != nil {
		return Version{}, err
	}
	return Version{Size: info.Size(), Tag: fmt.Sprint(info.ModTime().UnixNano())}, nil
}

// Put implements Place.
func (f *Folder) Put(_ context.Context, key string, data []byte) error {
	return f.create(key, bytes.NewReader(data), int64(len(data)), nil)
}

// Copy implements Place. Between folders it keeps the permissions and modification time.
func (f *Folder) Copy(ctx context.Context, key string, from Place, fromKey string, version Version) error {
	var like fs.FileInfo
	if from.Location().IsLocal() {
		var err error
		if like, err = NewFolder(from.Location().Path).stat(fromKey); err != nil {
			return err
		}
	}
	body, err := from.Store().Open(ctx, fromKey, 0, -1)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return f.create(key, Interruptible(ctx, body), version.Size, like)
}

// temporary is the same name each time, so that the next run finds what a killed one left.
func temporary(name string) string {
	hash := sha256.Sum256([]byte(filepath.Base(name)))
	return filepath.Join(filepath.Dir(name), fmt.Sprintf(".sweep-%x.tmp", hash[:8]))
}

func (f *Folder) create(key string, content io.Reader, size int64, like fs.FileInfo) error {
	name, err := f.path(key)
	if err != nil {
		return err
	}
	if err := makeFolders(filepath.Dir(name)); err != nil {
		return err
	}
	temp := temporary(name)
	_ = os.Remove(temp) // not truncated: a killed run may have linked it into place
	defer func() { _ = os.Remove(temp) }()
	if err := writeDurably(temp, content, size, like); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name is taken.
	if err := os.Link(temp, name); err != nil {
		if _, statErr := os.Lstat(name); statErr == nil {
			return fmt.Errorf("%s: %w", name, ErrExists)
		}
		if err := os.Rename(temp, name); err != nil { // some file systems have no links
			return err
		}
	}
	syncFolder(filepath.Dir(name))
	return nil
}

func writeDurably(name string, content io.Reader, size int64, like fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if like != nil {
		mode = like.Mode().Perm()
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, content)
	if err == nil && written != size {
		err = ErrChanged
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil || like == nil {
		return err
	}
	// Best effort: mounted object stores keep neither.
	_ = os.Chmod(name, mode)
	_ = os.Chtimes(name, like.ModTime(), like.ModTime())
	return nil
}

// makeFolders is os.MkdirAll whose new folders survive a power cut.
func makeFolders(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolders(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncFolder(parent)
	return nil
}

// syncFolder is best effort, because Windows cannot do it.
func syncFolder(dir string) {
	if opened, err := os.Open(dir); err == nil {
		_ = opened.Sync()
		_ = opened.Close()
	}
}

// Remove implements Place.
func (f *Folder) Remove(ctx context.Context, key string, version Version) error {
	switch current, err := f.Stat(ctx, key); {
	case errors.Is(err, storage.ErrNotFound):
		return nil
	case err != nil:
		return err
	case current != version:
		return ErrChanged
	}
	return os.Remove(filepath.Join(f.dir, filepath.FromSlash(key)))
}

// Tidy implements Place.
func (f *Folder) Tidy(key string) {
	name, err := f.path(key)
	if err != nil {
		return
	}
	_ = os.Remove(temporary(name))
	for dir := filepath.Dir(name); dir != f.dir; dir = filepath.Dir(dir) {
		info, err := os.Lstat(dir)
		// Remove refuses a folder that has anything in it.
		if err == nil && (!info.IsDir() || os.Remove(dir) != nil) {
			return
		}
	}
}
