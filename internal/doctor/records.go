package doctor

import (
	"slices"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/stack"
	"hudi-sentinel/internal/storage"
)

// records judges the stack by its own work. The caller's credentials say nothing
// about the audit role's, but a current record shows that the role read a table.
func (d Deployment) records(records []health.Record, listErr error) []Check {
	fresh := Check{Name: "records", Subject: d.Stack.Outputs[stack.HealthTable]}
	access := Check{Name: "permissions", Subject: "the audit role"}
	if listErr != nil {
		return []Check{fresh.unchecked("dynamodb:Query", listErr), access.unchecked("dynamodb:Query", listErr)}
	}
	return []Check{d.coverage(fresh, records), d.roleAccess(access, records)}
}

const firstAudit = "Run the stack's FirstAuditCommand, then doctor again."

func (d Deployment) coverage(check Check, records []health.Record) Check {
	stored := map[string]bool{}
	var expired, missing []string
	for _, record := range records {
		stored[record.Location] = true
		if record.Failure == nil && record.Expired(d.Now) {
			expired = append(expired, record.TableName)
		}
	}
	for _, table := range d.Config.Tables() {
		if !stored[table.Location.String()] {
			missing = append(missing, table.Location.String())
		}
	}
	switch {
	case len(records) == 0:
		return check.untilAudited().is(Fail, firstAudit, "No table has been audited, so every gate is shut.")
	case len(expired) > 0:
		return check.is(Fail, "Read the audit function's log. If audits queue up, raise MaxConcurrentAudits.",
			"Audits are not renewing these records, so their gates are shut: %s.", some(expired))
	case len(missing) > 0:
		return check.untilAudited().is(Fail, "See that they are inside the stack's Scope. "+firstAudit, "These tables are configured and have no record: %s.", some(missing))
	default:
		return check.pass("Audits keep up with %s.", render.Count(len(records), "table"))
	}
}

// auditFailed leaves out a record that only keeps a name for a table until its first audit.
func auditFailed(r health.Record) bool {
	return r.Failure != nil && r.Failure.Kind != report.FailureNameConflict
}

func (d Deployment) roleAccess(check Check, records []health.Record) Check {
	var denied, unread, unproven []string
	var read []storage.Location
	var cause string
	for _, record := range records {
		location, err := storage.ParseCanonical(record.Location)
		switch {
		case record.Failure != nil && record.Failure.Kind == report.FailureAccessDenied:
			denied, cause = append(denied, record.TableName), record.Failure.Message
		case err != nil || record.Failure != nil || record.Expired(d.Now) || record.FullAuditedAt == nil:
			unread = append(unread, record.TableName)
		default:
			read = append(read, location)
		}
	}
	for _, prefix := range d.Settings.Scope {
		if !slices.ContainsFunc(read, prefix.Contains) {
			unproven = append(unproven, prefix.String())
		}
	}
	switch {
	case len(denied) > 0:
		return check.is(Fail, "Let the stack's AuditRoleArn through the bucket's policy and the KMS key's.", "It is denied access to %s: %s", some(denied), cause)
	case len(unread) > 0:
		check.awaitsAudits = !slices.ContainsFunc(records, auditFailed)
		return check.is(Unchecked, "`hudi-sentinel status --stack "+render.ShellQuote(d.Stack.Name)+"` says why.", "No current full audit shows that it can read %s.", some(unread))
	case len(read) == 0:
		return check.untilAudited().is(Unchecked, firstAudit, "No audit shows that it can read below %s.", some(unproven))
	case len(unproven) > 0: // a prefix may be in the scope before it has a table
		return check.is(Warn, "If there should be one, see that the stack searches there and that the bucket's policy admits its AuditRoleArn. "+firstAudit,
			"The latest audits read %s, but the stack knows no table below %s.", render.Count(len(read), "table"), some(unproven))
	default:
		return check.pass("The latest audits read %s.", render.Count(len(read), "table"))
	}
}
