package usage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func Trim(s string) string { return strings.TrimSpace(s) }

// ExpandHome does what no shell does for --state=~/x, or for a variable from cron.
func ExpandHome(file string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(file), "~/") {
		return filepath.Join(home, file[1:])
	}
	return file
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	options []string
}

// AddChoiceFlag adds a flag whose default is the first option.
func AddChoiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, options ...T) {
	*value = options[0]
	flag := &choice[T]{value: value}
	for _, option := range options {
		flag.options = append(flag.options, string(option))
	}
	cmd.Flags().Var(flag, name, usage)
	CompleteFlag(cmd, name, func(*cobra.Command) []string { return flag.options })
}

func (c *choice[T]) String() string { return string(*c.value) }
func (c *choice[T]) Type() string   { return "WORD" }

func (c *choice[T]) Set(raw string) error {
	word := strings.ToLower(Trim(raw))
	if !slices.Contains(c.options, word) {
		return errors.New("choose " + OneOf(c.options))
	}
	*c.value = T(word)
	return nil
}

// choices is a flag that takes some of a few words, with commas or repeated.
type choices struct {
	values  *[]string
	options []string
}

func AddChoicesFlag(cmd *cobra.Command, values *[]string, name, usage string, options ...string) {
	cmd.Flags().Var(&choices{values, options}, name, usage)
	CompleteFlag(cmd, name, func(*cobra.Command) []string { return options })
}

func (c *choices) String() string { return strings.Join(*c.values, ",") }
func (c *choices) Type() string   { return "LIST" }

func (c *choices) Set(raw string) error {
	for item := range strings.SplitSeq(raw, ",") {
		var word string
		if err := (&choice[string]{&word, c.options}).Set(item); err != nil {
			return err
		}
		*c.values = append(*c.values, word)
	}
	return nil
}

// Moment is a flag that takes a time with its zone.
type Moment struct{ time.Time }

func (m *Moment) Type() string { return "TIME" }

func (m *Moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *Moment) Set(raw string) error {
	if strings.EqualFold(Trim(raw), "now") {
		m.Time = time.Now().UTC()
		return nil
	}
	// Python and SQL put a space where RFC 3339 has the T.
	t, err := time.Parse(time.RFC3339, strings.Replace(Trim(raw), " ", "T", 1))
	if err != nil {
		return errors.New("write a time with its zone, such as 2030-01-31T08:00:00Z")
	}
	m.Time = t.UTC()
	return nil
}

// Span is a flag that takes a length of time, in days too.
type Span struct{ time.Duration }

func (s *Span) Type() string { return "DURATION" }

func (s *Span) String() string {
	if s.Duration == 0 {
		return ""
	}
	return s.Duration.String()
}

func (s *Span) Set(raw string) error {
	raw = Trim(raw)
	if days, ok := strings.CutSuffix(raw, "d"); ok {
		if count, err := strconv.ParseFloat(days, 64); err == nil {
			raw = fmt.Sprintf("%fh", count*24)
		}
	}
	duration, err := time.ParseDuration(raw)
	if err != nil || duration < 0 {
		return errors.New("write a length of time with its unit, such as 90s, 30m, 4h or 7d")
	}
	s.Duration = duration
	return nil
}

func CompleteFlag(cmd *cobra.Command, name string, options func(*cobra.Command) []string) {
	// This fails only for a flag that is unknown or already completed.
	_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return options(cmd), cobra.ShellCompDirectiveNoFileComp
	})
}

func AddVerboseFlag(cmd *cobra.Command, verbose *bool) {
	cmd.Flags().BoolVarP(verbose, "verbose", "v", false, "show every finding in full, with all its sampled files")
}
