package undelete

import (
	"context"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
)

// warnOfRules names the lifecycle rules that would take the plan's files again, or their versions.
func (p *planner) warnOfRules(ctx context.Context, plan *Plan) {
	if len(plan.Restore)+len(plan.Held) == 0 {
		return
	}
	rules, err := p.view.bucket.Rules(ctx)
	if err != nil {
		p.warn("Check that no lifecycle rule will delete these files again. Could not %v.", err)
	}
	for _, rule := range rules {
		covers := func(file File) bool { return strings.HasPrefix(p.Table.Location().KeyOf(file.Path), rule.Prefix) }
		condition := ""
		if rule.Tagged {
			condition = ", if they have its tags"
		}
		covered, first := 0, time.Time{}
		for _, file := range plan.Restore {
			if covers(file) {
				covered++
			}
		}
		if covered > 0 && rule.Harm != "" {
			p.warn("The lifecycle rule %s %s%s, and covers %d of these. A file comes back with its age, so change that rule first, or it can strike again within a day.",
				rule.Name, rule.Harm, condition, covered)
		}
		for _, files := range [][]File{plan.Restore, plan.Held} {
			for _, file := range files {
				if covers(file) && !file.Deleted.IsZero() && (first.IsZero() || file.Deleted.Before(first)) {
					first = file.Deleted
				}
			}
		}
		const soon = 7 * 24 * time.Hour
		if expires := first.AddDate(0, 0, rule.KeepsOldDays); rule.KeepsOldDays > 0 && !first.IsZero() && expires.Sub(p.Audit.Now()) < soon {
			p.warn("The lifecycle rule %s destroys the versions of these files from %s%s.", rule.Name, render.Time(expires), condition)
		}
	}
}
