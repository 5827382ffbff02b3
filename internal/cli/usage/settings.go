package usage

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hudi-sentinel/internal/config"
)

// SettingGroups are all the groups of settings, in the order of the help.
var SettingGroups = []config.Group{
	config.GroupTable, config.GroupAccess, config.GroupThresholds,
	config.GroupWriter, config.GroupAlerts, config.GroupRepairs,
}

// AddSettingFlags gives a command a flag for every setting, so that a script can
// pass one list to all commands. The help shows only the groups that matter.
func AddSettingFlags(cmd *cobra.Command, shown ...config.Group) {
	for _, group := range SettingGroups {
		flags := pflag.NewFlagSet(string(group), pflag.ContinueOnError)
		config.RegisterFlags(flags, group)
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Annotations = map[string][]string{sectionAnnotation: {string(group)}}
			flag.Hidden = !slices.Contains(shown, group)
			cmd.Flags().AddFlag(flag)
		})
	}
}
