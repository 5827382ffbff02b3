package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep"
	"hudi-sentinel/internal/sweep/place"
)

type sweepFlags struct {
	apply, allowLarge             bool
	quarantine, restore, auditLog string
	olderThanHours                float64
}

func newSweepCommand(a *app) *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:     "sweep TABLE",
		GroupID: groupMend,
		Short:   "Move files that no write owns to a quarantine",
		Long: `Prints a plan, and changes nothing: for each file that is not plainly live, a
decision and the rule behind it. A file is deleted only if the timeline proves
that no write owns it and nothing else needs it.

--apply copies each such file to the quarantine, verifies the copy, checks the
timeline again and only then deletes. --restore puts everything back and
overwrites nothing. Either can be killed and run again. PLACE is a folder or
s3://bucket/prefix outside the table; many tables may share one.

Exits 3 if the table was refused, the sweep is too large, or any file failed.`,
		Example: `  hudi-sentinel sweep s3://lake/orders
  hudi-sentinel sweep s3://lake/orders --apply --quarantine s3://lake/quarantine
  hudi-sentinel sweep s3://lake/orders --restore s3://lake/quarantine`,
		Args: usage.OneArg("a TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			settings, err := a.Table(cmd, args[0])
			if err != nil {
				return err
			}
			if err = a.sweep(cmd.Context(), settings, f); errors.Is(err, sweep.ErrInvalid) {
				return usage.Error{Err: err}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.apply, "apply", false, "carry the plan out; needs --quarantine")
	flags.StringVar(&f.quarantine, "quarantine", "", "the `PLACE` that receives the files")
	flags.StringVar(&f.restore, "restore", "", "put back what sweeps of this table moved to `PLACE`")
	flags.Float64Var(&f.olderThanHours, "older-than-hours", sweep.DefaultOlderThan.Hours(),
		fmt.Sprintf("spare files newer than this many `HOURS`; at least %v", sweep.MinOlderThan.Hours()))
	flags.BoolVar(&f.allowLarge, "allow-large", false, fmt.Sprintf("let --apply remove over %d%% of the table's bytes", sweep.MaxPercent))
	flags.StringVar(&f.auditLog, "audit-log", "", "append a JSON line for each decision and outcome to `FILE`")
	a.AddAsOfFlag(cmd)
	usage.AddSettingFlags(cmd, config.GroupAccess)
	return cmd
}

func (f *sweepFlags) check(cmd *cobra.Command) error {
	const century = 100 * 365 * 24 // far below what overflows a time.Duration
	restoring := cmd.Flags().Changed("restore")
	switch {
	case !(f.olderThanHours >= sweep.MinOlderThan.Hours() && f.olderThanHours <= century):
		return usage.Errorf("--older-than-hours is %v: it must be from %v, since a write can run that long, to %d", f.olderThanHours, sweep.MinOlderThan.Hours(), century)
	case restoring && (f.apply || f.quarantine != ""):
		return usage.Errorf("--restore takes the quarantine's PLACE itself, and goes with neither --apply nor --quarantine")
	case restoring && usage.Trim(f.restore) == "":
		return usage.Errorf("--restore needs the quarantine's PLACE")
	case f.apply && usage.Trim(f.quarantine) == "":
		return usage.Errorf("--apply needs --quarantine PLACE, a folder or s3://bucket/prefix outside the table")
	case (f.apply || restoring) && cmd.Flags().Changed("as-of"):
		return usage.Errorf("--as-of only sets the clock of a plan: --apply and --restore use the real one")
	}
	return nil
}

func (a *app) sweep(ctx context.Context, settings config.Settings, f sweepFlags) (err error) {
	open := a.Drivers.Write.Opener(settings)
	sweeper := &sweep.Sweeper{OlderThan: time.Duration(f.olderThanHours * float64(time.Hour)), AllowLarge: f.allowLarge, Now: a.Now}
	if sweeper.Table, err = open(ctx, settings.Location); err != nil {
		return err
	}
	var quarantine place.Place
	if f.apply || f.restore != "" {
		location, err := storage.ParseLocation(f.quarantine + f.restore)
		if err != nil {
			return usage.Errorf("the quarantine's %w", err)
		}
		if quarantine, err = open(ctx, location); err != nil {
			return err
		}
	}
	if f.auditLog != "" {
		file, openErr := openAuditLog(f.auditLog, sweeper.Table.Location())
		if openErr != nil {
			return openErr
		}
		defer func() {
			if closeErr := file.Close(); err == nil {
				err = closeErr
			}
		}()
		sweeper.Log = sweep.NewLog(file)
	}
	switch {
	case f.restore != "":
		result, err := sweeper.Restore(ctx, quarantine)
		if result == nil {
			return err
		}
		return sweepResult(errors.Join(err, a.printRestoration(result)), result.Summary.Failed)
	case f.apply:
		plan, err := sweeper.Apply(ctx, quarantine)
		if plan == nil {
			return err
		}
		if errors.Is(err, sweep.ErrTooMuch) {
			err = fmt.Errorf("%w\nNothing was changed. If the plan is right, add --allow-large", err)
		}
		return sweepResult(errors.Join(err, a.printSweep(plan, f)), plan.Summary.Failed)
	default:
		plan, err := sweeper.Plan(ctx)
		if err != nil {
			return err
		}
		return a.printSweep(plan, f)
	}
}

func sweepResult(err error, failed int) error {
	if err == nil && failed > 0 {
		return fmt.Errorf("%d of the files failed; the same command tries them again", failed)
	}
	return err
}

// openAuditLog opens a log to append to, and ends a line that a killed run left unfinished.
func openAuditLog(name string, table storage.Location) (io.WriteCloser, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	if table.Contains(place.NewFolder(absolute).Location()) {
		return nil, usage.Errorf("--audit-log %s is inside the table", name)
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, usage.Errorf("--audit-log must be a local file: %w", err)
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		_, _ = file.WriteString("\n") // a failure shows in the first line too
	}
	return file, nil
}
