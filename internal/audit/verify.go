package audit

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/storage"
)

// Verify asks a full audit to read all live contents, whatever the setting verify_mb and the memo say.
type Verify struct {
	// Part, from 1 to Parts, takes one fixed share. The zero value takes all.
	Part, Parts int
	// Progress, if set, is told the bytes of files done so far: first for their keys, and then anew for their contents.
	Progress func(keys bool, done, total int64)
}

func (v *Verify) covers(name string) bool {
	return v.Parts == 0 || int(crc32.ChecksumIEEE([]byte(name))%uint32(v.Parts)) == v.Part-1
}

func (r *reader) verifyAll(ctx context.Context, input census.Input) error {
	f := &r.facts
	if err := cmp.Or(r.compareKeyForms(ctx, nil), r.compareAllKeys(ctx, input)); err != nil {
		return err
	}
	// A share goes by file group, so that it outlasts the group's rewrites.
	objects := slices.DeleteFunc(slices.Clone(r.live.all), func(object storage.Object) bool {
		id, _ := ledger.Identify(object.Key)
		return !r.Verify.covers(hudi.Join(id.Partition, id.FileID))
	})
	files := r.asCommitted(ctx, objects)
	result, err := r.readData(ctx, slices.DeleteFunc(files, r.isLost))
	if err = cmp.Or(r.flinkErr, err); err != nil {
		return err
	}
	read := &f.Contents.Read
	read.Files, read.Bytes, read.Rows, f.Contents.Corrupt = result.Files, result.Bytes, result.Rows, result.Corrupt
	read.UnreadFiles, read.UnreadBytes = read.LiveFiles-read.Files, read.LiveBytes-read.Bytes
	var unchecked []probe.Fault
	for _, fault := range result.Unchecked {
		if errors.Is(fault.Err, storage.ErrArchived) {
			f.Contents.Archived = append(f.Contents.Archived, fault.Object)
		} else {
			unchecked = append(unchecked, fault)
		}
	}
	if len(unchecked) > 0 {
		r.noteUnchecked(len(unchecked), why(unchecked[0]))
	}
	return nil
}
