package screen

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// widestColumn keeps one very long name from pushing every row off the screen.
const widestColumn = 72

// Grid aligns rows of users' text in columns. text/tabwriter would count colour
// codes as width, and wide characters as narrow.
type Grid struct {
	style render.Style
	rows  []gridRow
}

type gridRow struct {
	severity report.Severity // colours the first cell; empty for none
	cells    []string
}

func NewGrid(style render.Style, headings ...string) *Grid {
	g := &Grid{style: style}
	g.Add("", headings...)
	return g
}

func (g *Grid) Add(severity report.Severity, cells ...string) {
	row := gridRow{severity: severity}
	for _, cell := range cells {
		row.cells = append(row.cells, render.Plain(cell))
	}
	g.rows = append(g.rows, row)
}

// Write cuts only the last column, and only to fit a terminal.
func (g *Grid) Write(w io.Writer) error {
	widths := make([]int, len(g.rows[0].cells))
	for _, row := range g.rows {
		for i, cell := range row.cells {
			if n := Columns(cell); n <= widestColumn {
				widths[i] = max(widths[i], n)
			}
		}
	}
	var out strings.Builder
	for _, row := range g.rows {
		line, used := "", 0
		for i, cell := range row.cells {
			if i == len(widths)-1 && g.style.Width > 0 {
				cell = clip(cell, max(g.style.Width-used-1, 20))
			}
			padding := max(widths[i]-Columns(cell), 0) + 2
			used += Columns(cell) + padding
			if i == 0 && row.severity != "" {
				cell = g.style.Severity(row.severity, cell)
			}
			line += cell + strings.Repeat(" ", padding)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Columns is how wide a terminal draws text.
func Columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

func clip(text string, room int) string {
	if Columns(text) <= room {
		return text
	}
	used := len("...")
	for at, r := range text {
		if used += Columns(string(r)); used > room {
			return text[:at] + "..."
		}
	}
	return text
}
