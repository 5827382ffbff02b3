package spark

import (
	"fmt"
	"slices"
)

// Release is the Hudi release that an engine ships. The zero value is an unknown one.
type Release struct {
	Name string
	// Writes are the table versions that the job can repair with it.
	Writes []int
}

var (
	tooOld  = Release{Name: "0.14 or older"}
	hudi015 = Release{"0.15.0", []int{6}}
	hudi10  = Release{"1.0.2", []int{6, 8}}
	hudi11  = Release{"1.1.1", []int{6, 8, 9}}
)

// OnGlue returns the release of a Glue version.
func OnGlue(version string) Release {
	return map[string]Release{"2.0": tooOld, "3.0": tooOld, "4.0": tooOld, "5.0": hudi015, "5.1": hudi10, "6.0": hudi11}[version]
}

// OnEMR returns the release of an EMR release label, such as emr-7.5.0.
func OnEMR(label string) Release {
	var major, minor int
	switch _, err := fmt.Sscanf(label, "emr-%d.%d", &major, &minor); {
	case err != nil, major > 7, major == 7 && minor > 13:
		return Release{}
	case major < 7, minor < 3:
		return tooOld
	case minor < 11:
		return hudi015
	default:
		return hudi10
	}
}

// Known reports whether anything can be said of the release.
func (r Release) Known() bool { return r.Name != "" }

// Against says why the job cannot repair a table of that version with this release, or "".
func (r Release) Against(tableVersion int) string {
	switch {
	case !r.Known(), slices.Contains(r.Writes, tableVersion):
		return ""
	case len(r.Writes) == 0:
		return "The engine has Hudi " + r.Name + ", and the job needs 0.15 or later."
	default:
		return fmt.Sprintf("The engine has Hudi %s, which cannot repair a table of version %d.", r.Name, tableVersion)
	}
}
