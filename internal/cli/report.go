package cli

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/render/page"
)

const (
	// s3StandardPrice is S3 Standard's first tier in us-east-1, per GB and month.
	s3StandardPrice = 0.023
	parallelQueries = 16
)

func newReportCommand(a *app) *cobra.Command {
	var only session.Filter
	var out string
	var price float64
	var within usage.Span
	cmd := &cobra.Command{
		Use:     "report --out FILE.html [PATTERN...]",
		GroupID: groupWatch,
		Short:   "Write the stored tables as one HTML page",
		Long: `Writes one self-contained HTML file: the fleet, worst first, and for each table
its findings, timeline, storage with a monthly price, and health over time. The
page loads nothing, so it can be mailed or attached to a ticket.`,
		Example: `  hudi-sentinel report --out fleet.html --stack hudi-sentinel
  hudi-sentinel report --out payments.html --owner payments`,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			only.Patterns = args
			switch {
			case out == "":
				return usage.Errorf("name the page, as in --out fleet.html")
			case price < 0 || math.IsNaN(price) || price > 1000:
				return usage.Errorf("--price-per-gb is from 0 to 1000 dollars")
			}
			if err := only.Check(); err != nil {
				return err
			}
			fleet, err := a.gatherFleet(cmd.Context(), &only, within.Duration)
			if err != nil {
				return err
			}
			fleet.PricePerGBMonth = price
			return a.writePage(usage.ExpandHome(out), fleet)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `FILE` to write, or - for standard output")
	cmd.Flags().Float64Var(&price, "price-per-gb", s3StandardPrice, "what a GB costs a month, in `DOLLARS`")
	cmd.Flags().Var(&within, "since", "draw health over only this long, such as 7d")
	only.AddFlags(cmd)
	a.AddAsOfFlag(cmd)
	return cmd
}

func (a *app) gatherFleet(ctx context.Context, only *session.Filter, within time.Duration) (page.Fleet, error) {
	store, err := a.HealthStore(ctx)
	if err != nil {
		return page.Fleet{}, err
	}
	fleet := page.Fleet{Now: a.Now(), Source: a.StoreName()}
	if !a.Target.Remote() {
		fleet.Source = filepath.Base(fleet.Source) // the page gets passed around
	}
	if only.String() != "" {
		fleet.Source += ", only " + only.String()
	}
	if fleet.Coverage, err = a.historyCoverage(ctx); err != nil {
		return page.Fleet{}, err
	}
	tables, err := a.StoredTables(ctx, store, only, fleet.Now)
	if err != nil {
		return page.Fleet{}, err
	}
	var since time.Time
	if within > 0 {
		since = fleet.Now.Add(-within)
	}
	fleet.Tables = make([]page.Table, len(tables))
	queries, ctx := errgroup.WithContext(ctx)
	queries.SetLimit(parallelQueries)
	for i, table := range tables {
		queries.Go(func() (err error) {
			fleet.Tables[i].Standing = table.Standing
			fleet.Tables[i].History, err = moments(ctx, store, table.Key, since, fleet.Now)
			return err
		})
	}
	return fleet, queries.Wait()
}

func moments(ctx context.Context, store *health.Store, location string, since, now time.Time) ([]page.Moment, error) {
	entries, err := store.HistoryAt(ctx, location, since, now, 0)
	history := make([]page.Moment, len(entries))
	for i, entry := range entries {
		history[i] = page.Moment{At: entry.At, Status: string(entry.Status), Severity: entry.Severity}
	}
	return history, err
}

// historyCoverage is as long as a record outlives its full audit. It reads the
// stack's parameter, since a reader may not see the function's settings.
func (a *app) historyCoverage(ctx context.Context) (time.Duration, error) {
	deployment, err := config.DeploymentFromEnv(a.Getenv)
	if err != nil || a.Target.Stack == "" {
		return 3 * deployment.FullInterval, err
	}
	deployed, err := a.DeployedStack(ctx)
	if err != nil {
		return 0, err
	}
	if minutes, err := strconv.Atoi(deployed.Parameters["FullIntervalMinutes"]); err == nil {
		deployment.FullInterval = time.Duration(minutes) * time.Minute
	}
	return 3 * deployment.FullInterval, nil
}

// writePage renders first, so that a failure leaves an earlier page as it was.
func (a *app) writePage(file string, fleet page.Fleet) error {
	var html bytes.Buffer
	if err := page.Write(&html, fleet); err != nil {
		return err
	}
	if file == "-" {
		_, err := html.WriteTo(a.Stdout)
		return err
	}
	if state, _ := a.StateFile(); sameFile(file, state) {
		return usage.Errorf("--out would overwrite the store %s", state)
	}
	if err := os.WriteFile(file, html.Bytes(), 0o644); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	a.Notef("Wrote %s with %s.", file, render.Count(len(fleet.Tables), "table"))
	return nil
}

func sameFile(x, y string) bool {
	first, errX := os.Stat(x)
	second, errY := os.Stat(y)
	return errX == nil && errY == nil && os.SameFile(first, second)
}
