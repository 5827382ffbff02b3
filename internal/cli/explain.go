package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/report"
)

// statusCodes holds the finding behind each status that has just one, since an
// alert's subject gives the status first.
var statusCodes = map[string]string{
	string(report.StatusAbandonedWrite): report.CodeAbandonedWrite,
	string(report.StatusCleanOverdue):   report.CodeCleanOverdue,
	string(report.StatusDamaged):        "",
	string(report.StatusDegraded):       "",
	string(report.StatusRaised):         "",
	string(report.StatusUnknown):        "",
}

func newExplainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "explain [CODE]",
		GroupID: groupCheck,
		Short:   "Say what a finding means and what to do about it",
		Long:    "Prints a finding's page of the manual. With no CODE, lists the findings.",
		Example: `  hudi-sentinel explain abandoned-write`,
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return usage.FindingCodes(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listChecks()
			}
			code, err := usage.KnownWord("code", args[0], slices.Concat(usage.Causes(), slices.Sorted(maps.Keys(statusCodes))))
			if err != nil {
				return err
			}
			code = cmp.Or(statusCodes[code], code)
			checks := check.All()
			at := slices.IndexFunc(checks, func(c check.Check) bool { return c.Code == code })
			if at < 0 {
				return usage.Errorf("%s is not a finding: `hudi-sentinel status NAME` gives a table's own cause and next step", code)
			}
			return a.printExplanation(checks[at])
		},
	}
}

func (a *app) listChecks() error {
	rows := screen.NewGrid(a.Style(), "CODE", "MEANS")
	for _, c := range check.All() {
		if !a.WantsJSON() {
			rows.Add("", c.Code, c.Title)
		} else if err := a.printExplanation(c); err != nil {
			return err
		}
	}
	if a.WantsJSON() {
		return nil
	}
	return rows.Write(a.Stdout)
}

func (a *app) printExplanation(c check.Check) error {
	if a.WantsJSON() {
		return a.PrintJSON(map[string]string{"code": c.Code, "title": c.Title, "explanation": c.Explanation, "do_not_delete": c.DoNotDelete})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n\n", a.Style().Bold(c.Code), c.Title)
	for line := range strings.Lines(strings.ReplaceAll(c.Text(), "**Do not delete:**", "Do not delete:")) {
		fmt.Fprintln(&text, strings.Join(a.Style().Wrap(strings.TrimSuffix(line, "\n"), 0), "\n"))
	}
	_, err := fmt.Fprint(a.Stdout, text.String())
	return err
}
