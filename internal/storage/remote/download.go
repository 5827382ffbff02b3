package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"hudi-sentinel/internal/storage"
)

const maxResumes = 2

// Part is the bytes that one request asks for.
type Part struct {
	Offset int64
	Count  int64  // 0 means to the end
	Tag    string // if set, the object must still be the one whose Reply had it
}

// Range returns the part's HTTP header, which is "" for a whole object.
func (p Part) Range() string {
	switch {
	case p.Count > 0:
		return fmt.Sprintf("bytes=%d-%d", p.Offset, p.Offset+p.Count-1)
	case p.Offset > 0:
		return fmt.Sprintf("bytes=%d-", p.Offset)
	default:
		return ""
	}
}

// Reply is a server's answer for a Part. Past the end of the object, its Body is empty.
type Reply struct {
	Body  io.ReadCloser
	Tag   string // changes with the object's content
	Whole bool   // the server sent the object from its start
}

// Download is storage.Store's Open for the object that name stands for in errors. A download
// that breaks is resumed, provided that the object has not changed.
func Download(ctx context.Context, name string, offset, length int64, get func(Part) (Reply, error)) (io.ReadCloser, error) {
	if offset < 0 {
		return nil, fmt.Errorf("negative offset %d", offset)
	}
	d := &download{ctx: ctx, name: name, get: get, offset: offset, end: math.MaxInt64}
	if length >= 0 && length < math.MaxInt64-offset {
		d.end = offset + length
	}
	if err := d.request(); err != nil {
		return nil, err
	}
	return d, nil
}

// download reads the bytes from offset up to end.
type download struct {
	ctx         context.Context
	name, tag   string
	get         func(Part) (Reply, error)
	offset, end int64
	body        io.ReadCloser
	resumes     int
}

func (d *download) request() error {
	part := Part{Offset: d.offset, Tag: d.tag}
	if d.end != math.MaxInt64 {
		part.Count = max(d.end-d.offset, 1)
	}
	reply, err := d.get(part)
	if err != nil {
		return err
	}
	if reply.Whole {
		if _, err := io.CopyN(io.Discard, reply.Body, d.offset); err != nil && !errors.Is(err, io.EOF) {
			_ = reply.Body.Close()
			return d.broken(err)
		}
	}
	d.body, d.tag = reply.Body, reply.Tag
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	if d.offset >= d.end {
		return 0, io.EOF
	}
	n, err := d.body.Read(p[:min(int64(len(p)), d.end-d.offset)])
	d.offset += int64(n)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if d.resumes < maxResumes && d.tag != "" && d.ctx.Err() == nil {
		if d.resumes++; errors.Is(err, storage.ErrStalled) {
			d.resumes = maxResumes
		}
		_ = d.body.Close()
		if d.request() == nil {
			return n, nil
		}
	}
	return n, fmt.Errorf("get %s: %w", d.name, d.broken(err))
}

// broken hides err from errors.Is, because a parser would take
// io.ErrUnexpectedEOF for a truncated file and report damage.
func (d *download) broken(err error) error {
	if err := d.ctx.Err(); err != nil {
		return err
	}
	if errors.Is(err, storage.ErrStalled) {
		return err
	}
	return fmt.Errorf("%w: the download broke off: %s", storage.ErrGarbled, err.Error())
}

func (d *download) Close() error { return d.body.Close() }
