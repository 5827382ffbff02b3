package config

import (
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// SeverityOverrides returns the setting severity as a report states it.
func (s Settings) SeverityOverrides() map[string]report.Severity {
	if len(s.Severity) == 0 {
		return nil
	}
	overrides := map[string]report.Severity{}
	for code, severity := range s.Severity {
		overrides[code] = report.Severity(strings.ToLower(severity))
	}
	return overrides
}

func checkSeverity(code, severity string) error {
	if slices.Contains(report.Codes, code) {
		_, err := oneOf(severity, []string{string(report.SeverityInfo), string(report.SeverityWarning), string(report.SeverityCritical)})
		return err
	}
	if nearest := Nearest(code, report.Codes); nearest != "" {
		return fmt.Errorf("%s is no finding's code: did you mean %s?", quote(code), nearest)
	}
	return fmt.Errorf("%s is no finding's code: `hudi-sentinel explain` lists them", quote(code))
}
