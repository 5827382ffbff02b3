package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

// Table resolves a command's one TABLE argument to its settings.
func (s *Session) Table(cmd *cobra.Command, arg string) (config.Settings, error) {
	cfg, err := s.LoadConfig(cmd)
	if err != nil {
		return config.Settings{}, err
	}
	tables, err := s.selectTables(cmd.Context(), cfg, []string{arg})
	if err != nil {
		return config.Settings{}, err
	}
	return tables[0], nil
}

// selectTables resolves TABLE arguments. Besides the config's names it knows the
// store's, since an alert gives a name.
func (s *Session) selectTables(ctx context.Context, cfg *config.Config, args []string) ([]config.Settings, error) {
	args, byName := slices.Clone(args), map[storage.Location]bool{}
	for i, arg := range args {
		if _, listed := cfg.Named(arg); listed || usage.Trim(arg) == "" || strings.ContainsAny(arg, `/\`) {
			continue
		}
		_, noFolder := os.Stat(arg)
		if noFolder == nil && s.Target.Stack == "" {
			continue
		}
		location, err := s.resolve(ctx, cfg, arg)
		switch {
		case err == nil:
			args[i], byName[location] = storage.AsTyped(location.String()), true
		case errors.Is(err, health.ErrAmbiguous), errors.Is(err, health.ErrOtherServer):
			return nil, usage.Error{Err: err}
		case s.Target.Remote() && !errors.Is(err, health.ErrNoRecord):
			return nil, err
		case noFolder != nil:
			if err := s.checkSpelling(ctx, cfg, arg); err != nil {
				return nil, err
			}
		}
	}
	tables, err := cfg.Select(args)
	for i := 0; i < len(tables) && err == nil; i++ {
		if byName[tables[i].Location] || cfg.UsesGlue() {
			tables[i], err = s.recall(ctx, cfg, tables[i], byName[tables[i].Location])
		}
	}
	return tables, err
}

// recall adds to a table's settings what only the store knows: its entry in Glue and, for
// one that was asked for by name, its table_name, without which a run would rename it.
func (s *Session) recall(ctx context.Context, cfg *config.Config, table config.Settings, byName bool) (config.Settings, error) {
	store, err := s.HealthStore(ctx)
	if err != nil {
		return table, err
	}
	state, err := store.LoadAt(ctx, table.Location, table.EndpointURL)
	table = state.Settings(cfg, table.Location)
	if byName && table.TableName == "" {
		table.TableName = state.GivenName()
	}
	return table, err
}

// checkSpelling refuses a word that names nothing but is close to a table's name.
func (s *Session) checkSpelling(ctx context.Context, cfg *config.Config, word string) error {
	if location, err := storage.ParseLocation(word); err == nil && cfg.Lists(location) {
		return nil
	}
	var names []string
	if store, err := s.HealthStore(ctx); err == nil {
		names = StoredNames(ctx, store)
	}
	for _, table := range cfg.Tables() {
		if table.TableName != "" {
			names = append(names, table.TableName)
		}
	}
	if hint := usage.DidYouMean(word, names); hint != "" {
		return usage.Errorf("%q is neither a folder nor a table's name%s", word, hint)
	}
	return nil
}

func (s *Session) resolve(ctx context.Context, cfg *config.Config, name string) (storage.Location, error) {
	service, err := s.Service(ctx, config.Deployment{})
	if err != nil {
		return storage.Location{}, err
	}
	return service.Resolve(ctx, cfg, name)
}

// BatchTables returns the tables that are named, or else all of the config's,
// and whether every place that the config names could be searched.
func (s *Session) BatchTables(cmd *cobra.Command, cfg *config.Config, args []string) ([]config.Settings, bool, error) {
	ctx := cmd.Context()
	if NamesTables(cmd, args) || len(cfg.Discovery) == 0 {
		tables, err := s.selectTables(ctx, cfg, args)
		if err == nil && len(tables) == 0 {
			err = usage.Errorf("%s needs a TABLE, such as ./orders or s3://lake/orders, or a --config that lists tables", cmd.Name())
		}
		return tables, true, err
	}
	found, err := s.FindTables(ctx, cfg)
	if err != nil {
		return nil, false, err
	}
	return s.FoundTables(cfg, found)
}

// FoundTables returns the settings of what a search found, and says what it missed.
func (s *Session) FoundTables(cfg *config.Config, found fleet.Found) (tables []config.Settings, complete bool, err error) {
	for _, problem := range found.Problems {
		s.Notef("hudi-sentinel: %v", problem)
	}
	if len(found.Tables) == 0 {
		s.Notef("hudi-sentinel: found no table where the config says to look")
		return nil, false, nil
	}
	tables, err = cfg.WithCatalog(found.Entries).At(found.Tables)
	return tables, len(found.Problems) == 0, err
}

func NamesTables(cmd *cobra.Command, args []string) bool {
	return len(args) > 0 || cmd.Flags().Changed("location") || cmd.Flags().Changed("table-prefix")
}
