package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

// table resolves a command's one TABLE argument to its settings.
func (a *app) table(cmd *cobra.Command, arg string) (config.Settings, error) {
	cfg, err := a.loadConfig(cmd)
	if err != nil {
		return config.Settings{}, err
	}
	tables, err := a.selectTables(cmd.Context(), cfg, []string{arg})
	if err != nil {
		return config.Settings{}, err
	}
	return tables[0], nil
}

// selectTables resolves TABLE arguments. Besides the config's names it knows the
// store's, since an alert gives a name.
func (a *app) selectTables(ctx context.Context, cfg *config.Config, args []string) ([]config.Settings, error) {
	args, names := slices.Clone(args), map[string]string{}
	for i, arg := range args {
		if _, listed := cfg.Named(arg); listed || trim(arg) == "" || strings.ContainsAny(arg, `/\`) {
			continue
		}
		_, noFolder := os.Stat(arg)
		if noFolder == nil && a.target.stack == "" {
			continue
		}
		location, err := a.resolve(ctx, cfg, arg)
		switch {
		case err == nil:
			args[i], names[location.String()] = storage.AsTyped(location.String()), arg
		case errors.Is(err, health.ErrAmbiguous), errors.Is(err, health.ErrOtherServer):
			return nil, usageError{err}
		case a.target.remote() && !errors.Is(err, health.ErrNoRecord):
			return nil, err
		case noFolder != nil:
			if err := a.checkSpelling(ctx, cfg, arg); err != nil {
				return nil, err
			}
		}
	}
	tables, err := cfg.Select(args)
	for i, table := range tables {
		// Without this, a run by name would store the table under another.
		tables[i].TableName = cmp.Or(table.TableName, names[table.Location.String()])
	}
	return tables, err
}

// checkSpelling refuses a word that names nothing but is close to a table's name.
func (a *app) checkSpelling(ctx context.Context, cfg *config.Config, word string) error {
	if location, err := storage.ParseLocation(word); err == nil && cfg.Lists(location) {
		return nil
	}
	var names []string
	if store, err := a.healthStore(ctx); err == nil {
		names = storedNames(ctx, store)
	}
	for _, table := range cfg.Tables() {
		if table.TableName != "" {
			names = append(names, table.TableName)
		}
	}
	if hint := didYouMean(word, names); hint != "" {
		return usagef("%q is neither a folder nor a table's name%s", word, hint)
	}
	return nil
}

func (a *app) resolve(ctx context.Context, cfg *config.Config, name string) (storage.Location, error) {
	service, err := a.service(ctx, config.Deployment{})
	if err != nil {
		return storage.Location{}, err
	}
	return service.Resolve(ctx, cfg, name)
}

// batchTables returns the tables that are named, or else all of the config's,
// and whether every place that the config names could be searched.
func (a *app) batchTables(cmd *cobra.Command, cfg *config.Config, args []string) ([]config.Settings, bool, error) {
	ctx := cmd.Context()
	if namesTables(cmd, args) || len(cfg.Discovery) == 0 {
		tables, err := a.selectTables(ctx, cfg, args)
		if err == nil && len(tables) == 0 {
			err = usagef("%s needs a TABLE, such as ./orders or s3://lake/orders, or a --config that lists tables", cmd.Name())
		}
		return tables, true, err
	}
	found, err := a.findTables(ctx, cfg)
	if err != nil {
		return nil, false, err
	}
	return a.foundTables(cfg, found)
}

// foundTables returns the settings of what a search found, and says what it missed.
func (a *app) foundTables(cfg *config.Config, found fleet.Found) (tables []config.Settings, complete bool, err error) {
	for _, problem := range found.Problems {
		a.notef("hudi-sentinel: %v", problem)
	}
	if len(found.Tables) == 0 {
		a.notef("hudi-sentinel: found no table where the config says to look")
		return nil, false, nil
	}
	tables, err = cfg.At(found.Tables)
	return tables, len(found.Problems) == 0, err
}

func namesTables(cmd *cobra.Command, args []string) bool {
	return len(args) > 0 || cmd.Flags().Changed("location") || cmd.Flags().Changed("table-prefix")
}

// failedUnless raises a batch's exit code to 3 if tables may have been missed.
func failedUnless(complete bool, err error) error {
	var code exitCode
	if !complete && (err == nil || errors.As(err, &code)) {
		return exitFailed
	}
	return err
}
