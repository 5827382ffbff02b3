package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/kv/embedded"
	"hudi-sentinel/internal/render"
)

func (s *Session) HealthStore(ctx context.Context) (*health.Store, error) {
	items, err := s.Items(ctx)
	return health.NewStore(items), err
}

// Items opens the store that the flags name, or else the user's own.
func (s *Session) Items(ctx context.Context) (kv.Backend, error) {
	table, err := s.healthTable(ctx)
	if err != nil {
		return nil, err
	}
	if table == "" {
		file, err := s.StateFile()
		if err != nil {
			return nil, err
		}
		return embedded.New(file), nil
	}
	cfg, err := s.AWSConfig(ctx)
	if err != nil {
		return nil, err
	}
	return dynamo.New(cfg, table), nil
}

// StateFile does not depend on the working directory, so that a run from cron
// and a gate from a shell meet in one store.
func (s *Session) StateFile() (string, error) {
	if s.Target.state != "" {
		return usage.ExpandHome(s.Target.state), nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", usage.Errorf("there is no user folder for the store (%v): give --state FILE", err)
	}
	return filepath.Join(dir, "hudi-sentinel", "state.db"), nil
}

// StoreName says which store a message is about.
func (s *Session) StoreName() string {
	switch {
	case s.HasSeveralStacks():
		var labels []string
		for _, ref := range s.Target.stacks {
			labels = append(labels, ref.label())
		}
		return "the stacks " + strings.Join(labels, ", ")
	case s.Target.Stack != "":
		return "the stack " + s.Target.Stack
	case s.Target.HealthTable != "":
		return "the DynamoDB table " + s.Target.HealthTable
	}
	file, _ := s.StateFile() // healthStore has reported any error
	return file
}

// StoreFlags points a suggested command at the store in use.
func (s *Session) StoreFlags() string {
	flags := ""
	for _, flag := range [][2]string{
		{"--state", s.Target.state}, {"--stack", s.Target.Stack},
		{"--health-table", s.Target.HealthTable}, {"--stack-region", s.Target.Region}, {"--profile", s.Drivers.S3.Profile},
	} {
		if flag[1] != "" && flag[1] != s.variable("STATE") {
			flags += " " + flag[0] + " " + render.ShellQuote(flag[1])
		}
	}
	return flags
}

// CurrentRecord reads a table's record consistently, by name or by location.
func CurrentRecord(ctx context.Context, store *health.Store, table string) (health.Record, error) {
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
	return state.Record(), nil
}

// ExplainLookup adds to a failed look-up where it looked and what was perhaps meant.
func (s *Session) ExplainLookup(ctx context.Context, store *health.Store, table string, err error) error {
	if !errors.Is(err, health.ErrNoRecord) {
		return err
	}
	return fmt.Errorf("%w in %s%s", err, s.StoreName(), usage.DidYouMean(table, StoredNames(ctx, store)))
}

// StoredNames serves hints, which are not worth an error.
func StoredNames(ctx context.Context, store *health.Store) []string {
	tables, _ := store.Tables(ctx)
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Session) CompleteTableName(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 && s.resolveTarget() == nil && !s.HasSeveralStacks() {
		if store, err := s.HealthStore(cmd.Context()); err == nil {
			for _, name := range StoredNames(cmd.Context(), store) {
				if strings.HasPrefix(name, typed) && name == render.Plain(name) {
					names = append(names, name)
				}
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// RepairItems opens the stack's attempts, leases and approvals.
func (s *Session) RepairItems(ctx context.Context) (kv.Backend, error) {
	table, err := s.healthTable(ctx)
	if err != nil {
		return nil, err
	}
	if table == "" {
		return nil, usage.Errorf("this needs a deployed stack: name it with --stack")
	}
	return s.Items(ctx)
}
