package sentinel

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/report"
)

// checkCommand gets its flags as it is announced.
const checkCommand = "`hudi-sentinel discover`"

// fault is a way in which a round itself can miss tables. No table's record
// could show it, so it has an alert of its own.
type fault struct {
	topic string
	// causes tell one problem from another. None means that all is well.
	causes []string
	// complete is false if this run may have overlooked causes that others see.
	complete         bool
	opened, resolved alert.Notice
	// remindAfter is a day, unless set.
	remindAfter time.Duration
}

// brokenConfig is the fault of a config that cannot be used, or with one that can, of its mistake.
func brokenConfig(usable *config.Config, err error) fault {
	f := fault{
		topic:    "config",
		complete: true,
		opened: alert.Notice{
			Event:    "config-broken",
			Severity: report.SeverityCritical,
			Title:    "hudi-sentinel cannot use its config, and audits nothing",
			NextStep: "Mend the config, and check it with " + checkCommand + ". Until then records expire and their gates shut.",
		},
		resolved: alert.Notice{Event: "config-restored", Severity: report.SeverityOK, Title: "hudi-sentinel's config is sound again"},
	}
	var invalid *config.Error
	switch {
	case errors.As(err, &invalid):
		f.causes, f.opened.Lines = invalid.Problems, invalid.Problems
	case err != nil:
		// Its text holds request ids, which would make every run's cause a new one.
		f.causes, f.opened.Lines = []string{"unreadable"}, []string{err.Error()}
	}
	if usable != nil {
		f.opened.Severity, f.opened.Title = report.SeverityWarning, "hudi-sentinel's config has a mistake"
		f.opened.Lines = append(slices.Clip(f.opened.Lines), usable.Meanwhile())
		f.opened.NextStep = "Mend the config. " + checkCommand + " checks it."
	} else if err != nil {
		f.causes = append(slices.Clip(f.causes), "no audits") // which is news after a warning for the same mistake
	}
	return f
}

func missedPlaces(problems []fleet.Problem, complete bool) fault {
	f := fault{
		topic:    "discovery",
		complete: complete,
		opened: alert.Notice{
			Event:    "discovery-incomplete",
			Severity: report.SeverityWarning,
			Title:    "hudi-sentinel may be missing tables",
			NextStep: "Correct each place or give hudi-sentinel access to it. If it holds nothing to audit, add it to exclude or retire its record. " + checkCommand + " searches again.",
		},
		resolved: alert.Notice{Event: "discovery-restored", Severity: report.SeverityOK, Title: "hudi-sentinel can search every place again"},
	}
	for _, problem := range problems {
		f.causes = append(f.causes, problem.Place)
	}
	f.opened.Lines = ProblemLines(problems)
	return f
}

// ProblemLines words problems, as many as an alert or a log has room for.
func ProblemLines(problems []fleet.Problem) []string {
	lines := []string{}
	for i, problem := range problems {
		if i == report.MaxSample {
			return append(lines, fmt.Sprintf("and %d more", len(problems)-i))
		}
		lines = append(lines, problem.Error())
	}
	return lines
}
