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
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/render/page"
)

const parallelQueries = 16

func newReportCommand(a *app) *cobra.Command {
	var only session.Filter
	var out string
	var price float64
	var within usage.Span
	cmd := &cobra.Command{
		Use:     "report --out FILE.html [PATTERN...]",
		GroupID: groupWatch,
		Short:   "Write the stored tables as one HTML page",
		Long: `Writes one self-contained HTML file: the fleet, worst first, with its size, cost,
growth and trend by owner, and for each table its findings, writes, storage and
health over time. The page loads nothing, so it can be mailed or attached to a
ticket, and its address keeps the filters, the sort and the open table.

--stack may be repeated, each with its own region and profile. If one cannot be
read, the page says so and the command exits with 3.`,
		Example: `  hudi-sentinel report --out fleet.html --stack hudi-sentinel
  hudi-sentinel report --out fleet.html --stack prod --stack prod,region=eu-west-1,profile=emea
  hudi-sentinel report --out payments.html --owner payments`,
		Annotations:       map[string]string{session.SeveralStacks: "yes"},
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
			return usage.FailedUnless(len(fleet.Unread) == 0, a.writePage(usage.ExpandHome(out), fleet))
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `FILE` to write, or - for standard output")
	cmd.Flags().Float64Var(&price, "price-per-gb", render.S3StandardPrice, "what a GB costs a month, in `DOLLARS`")
	cmd.Flags().Var(&within, "since", "draw health over only this long, such as 7d")
	only.AddFlags(cmd)
	a.AddAsOfFlag(cmd)
	return cmd
}

func (a *app) gatherFleet(ctx context.Context, only *session.Filter, within time.Duration) (page.Fleet, error) {
	tables, unread, err := a.findStored(ctx, only)
	if err != nil {
		return page.Fleet{}, err
	}
	fleet := page.Fleet{Now: a.Now(), Source: a.StoreName(), Unread: unread, Tables: make([]page.Table, len(tables))}
	if !a.Target.Remote() {
		fleet.Source = filepath.Base(fleet.Source) // the page gets passed around
	}
	if only.String() != "" {
		fleet.Source += ", only " + only.String()
	}
	var since time.Time
	if within > 0 {
		fleet.Since, since = fleet.Now.Add(-within), fleet.Now.Add(-max(within, render.ReviewedHistory))
	}
	for i, table := range tables {
		if fleet.Tables[i].Coverage, err = historyCoverage(ctx, table.From); err != nil {
			return page.Fleet{}, err
		}
	}
	queries, ctx := errgroup.WithContext(ctx)
	queries.SetLimit(parallelQueries)
	for i, table := range tables {
		queries.Go(func() (err error) {
			fleet.Tables[i].Standing = table.Standing
			fleet.Tables[i].History, err = table.From.Store.Moments(ctx, table.Record.Claims[0], since, fleet.Now)
			return err
		})
	}
	return fleet, queries.Wait()
}

// historyCoverage is as long as a record outlives its full audit. It reads the
// stack's parameter, since a reader may not see the function's settings.
func historyCoverage(ctx context.Context, source *session.Source) (time.Duration, error) {
	deployment, err := config.DeploymentFromEnv(source.Getenv)
	if err != nil || source.Target.Stack == "" {
		return 3 * deployment.FullInterval, err
	}
	deployed, err := source.DeployedStack(ctx)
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
