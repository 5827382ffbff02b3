package usage_test

import (
	"testing"

	"hudi-sentinel/internal/cli/usage"
)

func TestTimesAreTakenAsSchedulersPrintThem(t *testing.T) {
	for want, forms := range map[string][]string{
		"2030-01-31T08:00:00Z": {
			"2030-01-31T08:00:00Z", " 2030-01-31 08:00:00+00:00\r", "2030-01-31T09:00:00.000+0100", "2030-01-31 03:00:00-05", "2030-01-31T08:00Z",
			"20300131T080000", "20300131T133000+0530", "2030-01-31T08:00:00.000000", "2030-01-31 08:00:00 UTC", "2030-01-31 08:00:00 +0000 UTC",
			"2030-01-31T09:00+01:00[Europe/Paris]", "1896076800", "1896076800000",
		},
		"2030-01-31T00:00:00Z": {"2030-01-31", "20300131"},
		"": {
			"", "None", "{{ ds }}", "31/01/2030", "2030-01-31 08:00:00 PST", "2030-01-31T09:00[Europe/Paris]", "2030-01-31-08", "2030-02-30", "2030",
			"0001-01-01T00:00:00Z",
		},
	} {
		for _, form := range forms {
			var moment usage.ScheduledMoment
			if err := moment.Set(form); moment.String() != want || (err == nil) != (want != "") {
				t.Errorf("%q is %q (%v), want %q", form, moment.String(), err, want)
			}
		}
	}
}
