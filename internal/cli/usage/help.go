package usage

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sectionAnnotation names the heading that a flag is listed under.
const sectionAnnotation = "section"

const helpWidth = 100

const Template = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND [flags]{{else}}{{.UseLine}}{{end}}
{{- if .HasExample}}

Examples:
{{.Example}}
{{- end}}
{{- range $group := .Groups}}

{{.Title}}
{{- range $.Commands}}{{if eq .GroupID $group.ID}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{- end}}
{{- if .HasAvailableSubCommands}}

{{if .Groups}}Other commands:{{else}}Commands:{{end}}
{{- range .Commands}}{{if and (eq .GroupID "") .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{- end}}
{{flagSections .}}`

func init() {
	cobra.EnableCommandSorting = false
	cobra.AddTemplateFunc("flagSections", flagSections)
}

// flagSections lists a command's own flags first, so that thirty settings do not
// bury them.
func flagSections(cmd *cobra.Command) string {
	const own, common = "Flags", "Flags of every command"
	sections := map[string]*pflag.FlagSet{}
	add := func(heading string, flag *pflag.Flag) {
		if sections[heading] == nil {
			sections[heading] = pflag.NewFlagSet(heading, pflag.ContinueOnError)
		}
		sections[heading].AddFlag(flag)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		add(append(slices.Clone(flag.Annotations[sectionAnnotation]), own)[0], flag)
	})
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { add(common, flag) })

	headings := []string{own, common}
	for _, group := range SettingGroups {
		headings = append(headings, string(group))
	}
	var out strings.Builder
	for _, heading := range headings {
		if flags := sections[heading]; flags != nil && flags.HasAvailableFlags() {
			out.WriteString("\n" + heading + ":\n" + flags.FlagUsagesWrapped(helpWidth))
		}
	}
	return out.String()
}
