package audit

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// Verify asks a full audit to read the contents of the live files too.
type Verify struct {
	// Part, from 1 to Parts, takes one fixed share of the file groups. The zero value takes all.
	Part, Parts int
	// Progress, if set, is told the bytes read so far.
	Progress func(done, total int64)
}

// covers goes by file group, so that a file's share outlasts its rewrites.
func (v *Verify) covers(id ledger.GroupID) bool {
	return v.Parts == 0 || int(crc32.ChecksumIEEE([]byte(hudi.Join(id.Partition, id.FileID)))%uint32(v.Parts)) == v.Part-1
}

func (r *reader) readContents(ctx context.Context) error {
	f := &r.facts
	lost := map[string]bool{} // those have their finding
	for _, file := range f.Files.Lost {
		lost[file.Key] = true
	}
	flink := r.writtenByFlink(ctx)()
	var files []probe.File
	for _, object := range f.Files.LiveFiles {
		if id, _ := ledger.Identify(object.Key); r.Verify.covers(id) && !lost[object.Key] {
			files = append(files, r.asCommitted(object, flink))
		}
	}
	result, err := probe.Prober{Store: r.Request.Store, Committed: f.Ledger.TakesForCommitted, Progress: r.Verify.Progress}.Read(ctx, files)
	if err = cmp.Or(r.flinkErr, err); err != nil {
		return fmt.Errorf("verify the contents: %w", err)
	}
	f.Contents = result
	if unchecked := result.Unchecked; len(unchecked) > 0 {
		r.note("The contents of %s were not checked, such as %s (%v).", render.Count(len(unchecked), "file"), unchecked[0].Key, unchecked[0].Err)
	}
	return nil
}

func (r *reader) asCommitted(object storage.Object, flink bool) probe.File {
	l := r.facts.Ledger
	written, named := l.Written[object.Key]
	// Flink adds up the counts of its flushes, and another format's commits may give none.
	file := probe.File{Object: object, Rows: written.Rows, Deletes: written.Deletes, Counted: named && !flink && !l.External}
	if !written.Repeated { // where storage appends, a failed write's block may lie between two commits'
		file.CommittedBytes = written.Size
	}
	return file
}
