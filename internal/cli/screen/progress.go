package screen

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"hudi-sentinel/internal/render"
)

const redrawEvery = 200 * time.Millisecond

// Progress keeps one line of standard error up to date, if that is a terminal.
// It is safe for concurrent use.
type Progress struct {
	mu      sync.Mutex
	out     io.Writer
	width   int // 0 draws nothing
	drawn   int // columns now on the screen
	started time.Time
	objects []int64 // listed so far, by table
	// read and toRead are the bytes of contents, by table, and reading is when the first were read.
	read, toRead []int64
	reading      time.Time
	// keys says that the only table is having its keys compared, and that its bytes now count that.
	keys    bool
	done    int
	stopped chan struct{}
}

// StartProgress begins to show the progress of that many audits. Work that ends
// before the first redraw shows none.
func (s *Screen) StartProgress(tables int) *Progress {
	p := &Progress{out: s.Stderr, started: time.Now(), objects: make([]int64, tables), stopped: make(chan struct{})}
	p.read, p.toRead = make([]int64, tables), make([]int64, tables)
	if p.width, _ = s.terminalWidth(s.Stderr); p.width > 0 {
		go p.keepDrawing()
	}
	return p
}

func (p *Progress) keepDrawing() {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-p.stopped:
			return
		case now := <-ticker.C:
			p.draw(now)
		}
	}
}

func (p *Progress) draw(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width == 0 {
		return
	}
	var objects, read, toRead int64
	for table, listed := range p.objects {
		objects, read, toRead = objects+listed, read+p.read[table], toRead+p.toRead[table]
	}
	line := "Auditing: "
	if len(p.objects) > 1 {
		line += render.Number(p.done) + " of " + render.Count(len(p.objects), "table") + ", "
	}
	if read > 0 {
		done := " read"
		if p.keys {
			done = " searched for duplicate keys"
		}
		left := time.Duration(float64(now.Sub(p.reading)) * float64(toRead-read) / float64(read))
		line += render.Bytes(read) + " of " + render.Bytes(toRead) + done + ", about " + render.Duration(left) + " left"
	} else {
		line += render.Count(objects, "object") + " listed, " + render.Duration(now.Sub(p.started))
	}
	line = clip(line, p.width-1)
	fmt.Fprintf(p.out, "\r%-*s", p.drawn, line)
	p.drawn = max(p.drawn, len(line))
}

// Listed returns the callback with which one table's audit reports its count.
func (p *Progress) Listed(table int) func(objects int64) {
	return func(objects int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.objects[table] = objects
	}
}

// Verified returns the callback with which one table's audit reports the contents that it has read.
func (p *Progress) Verified(table int) func(keys bool, done, total int64) {
	return func(keys bool, done, total int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.read) > 1 && keys { // the line sums up the contents of all tables
			return
		}
		if p.reading.IsZero() || keys != p.keys {
			p.reading = time.Now()
		}
		p.read[table], p.toRead[table], p.keys = done, total, keys
	}
}

func (p *Progress) FinishOne() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
}

// Aside clears the line and keeps it clear while print runs.
func (p *Progress) Aside(print func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		fmt.Fprint(p.out, "\r"+strings.Repeat(" ", p.drawn)+"\r")
		p.drawn = 0
	}
	print()
}

// Write puts text on standard error without running into the line.
func (p *Progress) Write(text []byte) (n int, err error) {
	p.Aside(func() { n, err = p.out.Write(text) })
	return n, err
}

func (p *Progress) Stop() {
	p.Aside(func() { p.width = 0 })
	close(p.stopped)
}
