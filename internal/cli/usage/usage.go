// Package usage reads a command line: the kinds of flag, the help, what to say of
// a mistake, and the exit codes.
package usage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hudi-sentinel/internal/config"
)

// OneArg accepts exactly one argument, and says what it is if it is missing.
func OneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 || Trim(args[0]) == "":
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		case len(args) > 1:
			return fmt.Errorf("%s takes one argument, %s, and got %d", cmd.Name(), what, len(args))
		}
		return nil
	}
}

// CheckSwitches refuses "--trigger-rollback-flow false", which pflag reads as
// the switch turned on and an argument.
func CheckSwitches(cmd *cobra.Command, typed []string) error {
	for i, word := range typed {
		name, long := strings.CutPrefix(word, "--")
		if flag := cmd.Flags().Lookup(name); !long || flag == nil || flag.NoOptDefVal == "" || i+1 == len(typed) {
			continue
		}
		if value, err := config.ParseBool(typed[i+1]); err == nil {
			return Errorf("%s is a switch, so %q after it would be an argument: write %s=%t", word, typed[i+1], word, value)
		}
	}
	return nil
}

// SuggestFlag adds the nearest flag to the complaint about an unknown one.
func SuggestFlag(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	typed := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	if nearest := config.Nearest(typed, names); nearest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return err
}

// AddBuiltInCommands adds cobra's help and completion. Left to cobra, they answer
// a wrong argument with help on standard output and exit code 0.
func AddBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	named := func(name string) *cobra.Command {
		all := root.Commands()
		return all[slices.IndexFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name })]
	}
	named("help").Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	named("completion").RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// DidYouMean ends a message with the known word that is nearest to a misspelt one.
func DidYouMean(typed string, known []string) string {
	if nearest := config.Nearest(typed, known); nearest != "" && nearest != typed {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// OneOf lists choices as "a, b or c".
func OneOf(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
