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
	done    int
	stopped chan struct{}
}

// StartProgress begins to show the progress of that many audits. Work that ends
// before the first redraw shows none.
func (s *Screen) StartProgress(tables int) *Progress {
	p := &Progress{out: s.Stderr, started: time.Now(), objects: make([]int64, tables), stopped: make(chan struct{})}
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
	var objects int64
	for _, listed := range p.objects {
		objects += listed
	}
	line := "Auditing: "
	if len(p.objects) > 1 {
		line += render.Number(p.done) + " of " + render.Count(len(p.objects), "table") + ", "
	}
	line = clip(line+render.Count(objects, "object")+" listed, "+render.Duration(now.Sub(p.started)), p.width-1)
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
