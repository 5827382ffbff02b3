package sentinel

import (
	"cmp"
	"strings"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
)

// courier delivers alerts about the table with those settings, or with none about any.
func (p *Pipeline) courier(settings config.Settings) alert.Courier {
	flags := p.Flags
	flags.Store = cmp.Or(flags.Store, alert.StackFlags(p.Stack, p.Region))
	// Even if the config holds it: accept reads none, and another server may have the same location.
	if settings.EndpointURL != "" && !strings.Contains(flags.Lake, " --endpoint-url ") {
		flags.Lake += " --endpoint-url " + render.ShellQuote(settings.EndpointURL)
	}
	return alert.Courier{Store: p.Store, Publisher: p.Publisher, Others: p.Outlets, Flags: flags, Now: p.now, Sleep: p.sleep}
}

// regionOf returns the region in an ARN, if it has one.
func regionOf(arn string) string {
	if parts := strings.Split(arn, ":"); len(parts) > 3 {
		return parts[3]
	}
	return ""
}
