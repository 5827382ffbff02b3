package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/storage"
)

// Config checks a config, which is nil if err kept it from being loaded. The scope is a stack's, if there is one.
func Config(cfg *config.Config, err error, scope []storage.Location) Check {
	const mend = "Mend it, and check it with `hudi-sentinel discover --config FILE`."
	check := Check{Name: "config", Subject: "the settings"}
	meanwhile := "There is no last good config, so nothing is audited."
	if err == nil {
		check.Subject, err, meanwhile = cmp.Or(cfg.Snapshot().FileName, check.Subject), cfg.Mistake(), cfg.Meanwhile()
	}
	switch {
	case errors.As(err, new(*config.Error)), errors.Is(err, fs.ErrNotExist), errors.Is(err, storage.ErrNotFound),
		errors.Is(err, storage.ErrNoBucket), errors.Is(err, storage.ErrTooLarge):
		mistake := strings.ReplaceAll(err.Error(), "\n", "; ")
		if !strings.HasSuffix(mistake, "?") {
			mistake += "."
		}
		return check.is(Fail, mend, "%s %s", mistake, meanwhile)
	case err != nil: // the stack may be able to read what the caller cannot
		return check.unchecked("s3:GetObject", err)
	}
	var places []storage.Location
	for _, table := range cfg.Tables() {
		places = append(places, table.Location)
	}
	for _, source := range cfg.Discovery {
		if source.GlueDatabase == "" {
			places = append(places, source.Root)
		}
	}
	var outside []string
	for _, place := range places {
		if len(scope) > 0 && fleet.Scope(scope).Check(place) != nil {
			outside = append(outside, place.String())
		}
	}
	if len(outside) > 0 {
		return check.is(Fail, "Correct each location, or widen the stack's Scope.", "The stack may not read %s: its scope is %s.", some(outside), fleet.Scope(scope))
	}
	if unsearched := cfg.Unsearched(scope); unsearched != "" {
		return check.is(Warn, config.SearchAgain, "%s", unsearched)
	}
	return check.pass("It has no mistake.")
}
