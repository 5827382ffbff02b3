package spark

import "testing"

func TestWhichEngineRepairsWhichTable(t *testing.T) {
	for name, c := range map[string]struct {
		release Release
		newest  int // that it repairs; -1 if it is unknown
	}{
		"Glue 4.0": {OnGlue("4.0"), 0}, "Glue 5.0": {OnGlue("5.0"), 6}, "Glue 5.1": {OnGlue("5.1"), 8}, "Glue 6.0": {OnGlue("6.0"), 9},
		"EMR 6.15": {OnEMR("emr-6.15.0"), 0}, "EMR 7.2": {OnEMR("emr-7.2.0"), 0}, "EMR 7.3": {OnEMR("emr-7.3.0"), 6},
		"EMR 7.10": {OnEMR("emr-7.10.0"), 6}, "EMR 7.11": {OnEMR("emr-7.11.0"), 8},
		"a later Glue": {OnGlue("7.0"), -1}, "a later EMR": {OnEMR("emr-8.0.0"), -1}, "another label": {OnEMR("emr-spark-8.0"), -1},
	} {
		for _, version := range []int{6, 8, 9} {
			if why := c.release.Against(version); (why == "") != (c.newest < 0 || version <= c.newest) || c.release.Known() != (c.newest >= 0) {
				t.Errorf("%s, on version %d: %+v says %q", name, version, c.release, why)
			}
		}
	}
}
