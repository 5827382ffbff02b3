// Package screen writes to a terminal or a pipe: lines, JSON, columns, the list
// of many tables, and progress. Users' text stays text in all of them.
package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/render"
)

// Screen is the two streams of a command, and the format that was asked for.
type Screen struct {
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	Format         string
}

// Values of --format.
const (
	FormatText       = "text"
	FormatJSON       = "json"
	FormatPrometheus = "prometheus"
	FormatCSV        = "csv"
)

// WithPrometheus annotates a command that also takes --format prometheus.
var WithPrometheus = map[string]string{FormatPrometheus: "yes"}

func FormatsOf(cmd *cobra.Command) []string {
	formats := []string{FormatText, FormatJSON}
	for _, format := range []string{FormatPrometheus, FormatCSV} {
		if cmd.Annotations[format] != "" {
			formats = append(formats, format)
		}
	}
	return formats
}

func (s *Screen) CheckFormat(cmd *cobra.Command) error {
	s.Format = strings.ToLower(usage.Trim(s.Format))
	if formats := FormatsOf(cmd); !slices.Contains(formats, s.Format) {
		return usage.Errorf("--format of %s is %s, not %q", cmd.Name(), usage.OneOf(formats), s.Format)
	}
	return nil
}

func (s *Screen) WantsJSON() bool { return s.Format == FormatJSON }

// PrintJSON writes one line to standard output.
func (s *Screen) PrintJSON(value any) error {
	encoder := json.NewEncoder(s.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Printf writes one line to standard output. Users' text in it stays text.
func (s *Screen) Printf(format string, args ...any) error {
	_, err := fmt.Fprintln(s.Stdout, render.Plain(fmt.Sprintf(format, args...)))
	return err
}

// Notef is printf for standard error, where all but a command's result goes.
func (s *Screen) Notef(format string, args ...any) {
	fmt.Fprintln(s.Stderr, render.Plain(fmt.Sprintf(format, args...)))
}

// Style colours and wraps standard output only on a terminal.
func (s *Screen) Style() render.Style {
	width, ok := s.terminalWidth(s.Stdout)
	if !ok {
		return render.Style{}
	}
	// The old Windows console prints escapes as they are; Windows Terminal obeys them.
	obeysEscapes := runtime.GOOS != "windows" || s.Getenv("WT_SESSION") != ""
	return render.Style{Width: width, Color: obeysEscapes && s.Getenv("NO_COLOR") == ""}
}

func (s *Screen) terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || s.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 {
		return 80, true
	}
	return width, true
}

func (s *Screen) PrintLines(lines []string) error {
	for _, line := range lines {
		if err := s.Printf("%s", line); err != nil {
			return err
		}
	}
	return nil
}

// NoteError prints an error that does not stop the command, and reports whether there was one.
func (s *Screen) NoteError(err error) bool {
	if err != nil {
		s.Notef("hudi-sentinel: %v", err)
	}
	return err != nil
}
