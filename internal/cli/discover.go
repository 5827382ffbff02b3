package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/storage"
)

func newDiscoverCommand(a *app) *cobra.Command {
	var source config.Discovery
	cmd := &cobra.Command{
		Use:     "discover [ROOT]",
		GroupID: groupCheck,
		Short:   "List the tables below a folder or prefix",
		Long: `Prints the location of each table at or below ROOT, one a line, without listing
any table's data files. With no ROOT, prints every table of the config: listed,
below its prefixes, or in its Glue databases.

That checks a config before you use it. It exits with 2 for a mistake in the
settings. It exits with 3, after printing what it found, if a place could not be
searched, a listed location holds no table, or one is outside the scope of --stack.`,
		Example: `  hudi-sentinel discover s3://lake/warehouse
  hudi-sentinel discover s3://lake --exclude 'tmp/**' --max-depth 3
  hudi-sentinel discover --config sentinel.yaml --stack hudi-sentinel`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var found fleet.Found
			var err error
			if len(args) == 0 {
				found, err = a.discoverConfigured(cmd)
			} else {
				found, err = a.discoverRoot(cmd, args[0], source)
			}
			if err != nil {
				return err
			}
			return a.printFound(cmd.Context(), found)
		},
	}
	cmd.Flags().StringArrayVar(&source.Include, "include", nil, "only tables whose path below ROOT matches `PATTERN`; may be repeated")
	cmd.Flags().StringArrayVar(&source.Exclude, "exclude", nil, "skip what matches `PATTERN`; may be repeated")
	cmd.Flags().IntVar(&source.MaxDepth, "max-depth", config.DefaultMaxDepth, "look at most `N` folders below ROOT")
	usage.AddSettingFlags(cmd, config.GroupAccess)
	return cmd
}

func (a *app) discoverConfigured(cmd *cobra.Command) (fleet.Found, error) {
	deployment, err := a.Deployment(cmd.Context())
	if err != nil {
		return fleet.Found{}, err
	}
	cfg, err := a.LoadConfigInScope(cmd, deployment.Scope)
	switch {
	case err != nil:
		return fleet.Found{}, err
	case len(cfg.Tables())+len(cfg.Discovery) == 0:
		return fleet.Found{}, usage.Errorf("discover needs a ROOT, a --config that says where the tables are, or --stack, whose scope it then searches")
	case slices.ContainsFunc([]string{"include", "exclude", "max-depth"}, cmd.Flags().Changed):
		return fleet.Found{}, usage.Errorf("--include, --exclude and --max-depth go with a ROOT; the config has its own")
	}
	found, err := a.CheckConfig(cmd.Context(), cfg, deployment.Scope)
	if unsearched := cfg.Unsearched(deployment.Scope); unsearched != "" {
		a.Notef("%s %s", unsearched, config.SearchAgain)
	}
	if len(deployment.Scope) == 0 && slices.ContainsFunc(found.Tables, storage.Location.IsS3) {
		a.Notef("Without --stack or HUDI_SENTINEL_SCOPE, the locations are not checked against a stack's scope.")
	}
	return found, err
}

func (a *app) discoverRoot(cmd *cobra.Command, root string, source config.Discovery) (found fleet.Found, err error) {
	cfg, err := a.ConfigToRead(cmd)
	if err != nil {
		return fleet.Found{}, err
	}
	if source.Root, err = storage.ParseLocation(root); err != nil {
		return fleet.Found{}, usage.Error{Err: err}
	}
	if source.MaxDepth < 1 {
		return fleet.Found{}, usage.Errorf("--max-depth is at least 1")
	}
	if err := session.CheckPatterns(slices.Concat(source.Include, source.Exclude)); err != nil {
		return fleet.Found{}, err
	}
	return a.Reader().Below(cmd.Context(), cfg, source), nil
}

func (a *app) printFound(ctx context.Context, found fleet.Found) error {
	for _, table := range found.Tables {
		var err error
		if a.WantsJSON() {
			err = a.PrintJSON(map[string]string{"location": table.String()})
		} else {
			err = a.Printf("%s", storage.AsTyped(table.String()))
		}
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if len(found.Tables)+len(found.Problems) == 0 {
		a.Notef("Found no Hudi table. A table is a folder with a .hoodie in it; --max-depth looks deeper.")
	}
	return found.Err()
}
