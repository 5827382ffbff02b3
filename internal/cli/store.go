package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/kv/embedded"
	"hudi-sentinel/internal/render"
)

func (a *app) healthStore(ctx context.Context) (*health.Store, error) {
	items, err := a.items(ctx)
	return health.NewStore(items), err
}

// items opens the store that the flags name, or else the user's own.
func (a *app) items(ctx context.Context) (kv.Backend, error) {
	table, err := a.healthTable(ctx)
	if err != nil {
		return nil, err
	}
	if table == "" {
		file, err := a.stateFile()
		if err != nil {
			return nil, err
		}
		return embedded.New(file), nil
	}
	cfg, err := a.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	return dynamo.New(cfg, table), nil
}

// stateFile does not depend on the working directory, so that a run from cron
// and a gate from a shell meet in one store.
func (a *app) stateFile() (string, error) {
	if a.target.state != "" {
		return expandHome(a.target.state), nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", usagef("there is no user folder for the store (%v): give --state FILE", err)
	}
	return filepath.Join(dir, "hudi-sentinel", "state.db"), nil
}

// storeName says which store a message is about.
func (a *app) storeName() string {
	switch {
	case a.target.stack != "":
		return "the stack " + a.target.stack
	case a.target.healthTable != "":
		return "the DynamoDB table " + a.target.healthTable
	}
	file, _ := a.stateFile() // healthStore has reported any error
	return file
}

// storeFlags points a suggested command at the store in use.
func (a *app) storeFlags() string {
	flags := ""
	for _, flag := range [][2]string{
		{"--state", a.target.state}, {"--stack", a.target.stack},
		{"--health-table", a.target.healthTable}, {"--stack-region", a.target.region},
	} {
		if flag[1] != "" && flag[1] != a.variable("STATE") {
			flags += " " + flag[0] + " " + render.ShellQuote(flag[1])
		}
	}
	return flags
}

// currentRecord reads a table's record consistently, by name or by location.
func currentRecord(ctx context.Context, store *health.Store, table string) (health.Record, error) {
	record, err := store.Current(ctx, table)
	if !errors.Is(err, health.ErrNoRecord) || !strings.ContainsAny(table, `/\`) {
		return record, err
	}
	location, err := store.Locate(ctx, table)
	if err != nil {
		return health.Record{}, err
	}
	state, err := store.Load(ctx, location)
	if err != nil {
		return health.Record{}, err
	}
	if state.Retired != nil {
		return health.Record{}, fmt.Errorf("%w: %s is retired", health.ErrNoRecord, location)
	}
	record = state.Record()
	record.Report = state.Verdict() // a shared name does not hide this table's findings
	return record, nil
}

// explainLookup adds to a failed look-up where it looked and what was perhaps meant.
func (a *app) explainLookup(ctx context.Context, store *health.Store, table string, err error) error {
	if !errors.Is(err, health.ErrNoRecord) {
		return err
	}
	return fmt.Errorf("%w in %s%s", err, a.storeName(), didYouMean(table, storedNames(ctx, store)))
}

// storedNames serves hints, which are not worth an error.
func storedNames(ctx context.Context, store *health.Store) []string {
	tables, _ := store.Tables(ctx)
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *app) completeTableName(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 && a.target.resolve(a.variable) == nil {
		if store, err := a.healthStore(cmd.Context()); err == nil {
			for _, name := range storedNames(cmd.Context(), store) {
				if strings.HasPrefix(name, typed) && name == render.Plain(name) {
					names = append(names, name)
				}
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
