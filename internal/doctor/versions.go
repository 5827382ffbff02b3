package doctor

import (
	"slices"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// leastWindowDays outlasts a long weekend before anyone acts on a loss.
const leastWindowDays = 7

// judgeVersions never fails: how long to pay for deleted files is the owner's choice.
func judgeVersions(check Check, versioning storage.Versioning, rules []storage.Rule, tables []storage.Location) Check {
	const expire = "a lifecycle rule with NoncurrentVersionExpiration, such as 14 days, and ExpiredObjectDeleteMarker."
	switch versioning {
	case storage.VersioningOff:
		return check.is(Warn, "Enable versioning, with "+expire, "The bucket keeps no versions, so `undelete` cannot bring a deleted or overwritten file back.")
	case storage.VersioningSuspended:
		return check.is(Warn, "Enable versioning again.", "Versioning is suspended, so `undelete` refuses to run, and a file that was written since has no version to come back from.")
	default:
	}
	expiring := slices.DeleteFunc(slices.Clone(rules), func(rule storage.Rule) bool { return rule.KeepsOldDays == 0 || rule.Tagged })
	slices.SortStableFunc(expiring, func(a, b storage.Rule) int { return a.KeepsOldDays - b.KeepsOldDays })
	shortest := slices.IndexFunc(expiring, func(rule storage.Rule) bool { return slices.ContainsFunc(tables, rule.Covers) })
	forever := tablesThat(func(table storage.Location) bool {
		return !slices.ContainsFunc(expiring, func(rule storage.Rule) bool { return rule.CoversAll(table) })
	}, tables)
	switch {
	case shortest >= 0 && expiring[shortest].KeepsOldDays < leastWindowDays:
		rule := expiring[shortest]
		return check.is(Warn, "Raise its NoncurrentDays to a week or more.",
			"The rule %s destroys a deleted file after %s, which is all the time there is to undelete it. It covers %s.", rule.Name, render.Count(rule.KeepsOldDays, "day"), some(tablesThat(rule.Covers, tables)))
	case len(forever) > 0:
		return check.is(Warn, "Add "+expire, "Old versions never expire, so Hudi's cleaner frees no storage in %s.", some(forever))
	case shortest < 0:
		return check.pass("The bucket keeps versions.")
	default:
		return check.pass("A deleted file can be brought back for %s.", render.Count(expiring[shortest].KeepsOldDays, "day"))
	}
}
