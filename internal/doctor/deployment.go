package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/stack"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

// Deployment is a deployed stack with the means to examine it.
type Deployment struct {
	Stack    *stack.Stack
	AWS      aws.Config
	Settings config.Deployment
	Config   *config.Config
	Store    *health.Store
	S3       *s3lake.Driver
	Now      time.Time
}

// Check follows a commit's way to a person: from the bucket's events through the
// audit to the alert's subscribers.
func (d Deployment) Check(ctx context.Context) []Check {
	records, err := d.Store.List(ctx)
	checks := []Check{d.stackStatus(), d.version(), d.concurrency(ctx), d.eventRule(ctx), d.schedule(ctx)}
	checks = append(checks, d.records(records, err)...)
	checks = append(checks, d.subscribers(ctx), d.deadLetters(ctx))

	tables := d.Config.Tables()
	for _, record := range records {
		if location, err := storage.ParseCanonical(record.Location); err == nil {
			tables = append(tables, d.Config.For(location))
		}
	}
	var prefixes []config.Settings
	for _, prefix := range d.Settings.Scope {
		prefixes = append(prefixes, d.Config.For(prefix))
	}
	for _, b := range buckets(tables, prefixes) {
		client, err := d.S3.Client(ctx, b.access)
		if err != nil {
			checks = append(checks, Check{Name: "bucket", Subject: "s3://" + b.name}.unchecked("reading the bucket's configuration", err))
			continue
		}
		checks = append(checks, d.eventDelivery(ctx, client, b.access))
		checks = append(checks, bucketRules(ctx, s3store.New(client, b.name, ""), b.name, b.tables)...)
	}
	return d.allowForYouth(checks)
}

// allowForYouth turns what only the first audits can settle into warnings, until those are overdue.
func (d Deployment) allowForYouth(checks []Check) []Check {
	if d.Now.Sub(d.Stack.Created) > d.schedulePatience() {
		return checks
	}
	for i, check := range checks {
		if check.awaitsAudits {
			checks[i] = check.is(Warn, "Wait for its first audits, or run its FirstAuditCommand. Then run doctor again.",
				"The stack was made %s. %s", render.Ago(d.Stack.Created, d.Now), check.Detail)
		}
	}
	return checks
}

func (d Deployment) version() Check {
	check := Check{Name: "version", Subject: d.Stack.Name}
	deployed := cmp.Or(d.Stack.Outputs[stack.VersionOutput], "0.1.0") // the first release had no such output
	switch slices.Compare(versionNumbers(stack.Version), versionNumbers(deployed)) {
	case -1:
		return check.is(Warn, "Install the stack's release of the command line.",
			"The stack is version %s and this command line only %s. What it stores, such as a snooze, can drop what the stack has added to a table's record.", deployed, stack.Version)
	case 1:
		return check.is(Warn, "Upgrade the stack, as docs/deploying.md describes.", "This command line is version %s and the stack only %s.", stack.Version, deployed)
	default:
		return check.pass("The stack and this command line are version %s.", deployed)
	}
}

func versionNumbers(version string) []int {
	numbers := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]) // what is absent counts as 0
	return numbers
}

func (d Deployment) stackStatus() Check {
	check := Check{Name: "stack", Subject: d.Stack.Name}
	const remedy = "Read the stack's events in CloudFormation."
	switch status := d.Stack.Status; {
	case slices.Contains([]string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"}, status):
		return check.pass("It is %s.", status)
	case status == "UPDATE_ROLLBACK_COMPLETE":
		return check.is(Warn, remedy, "Its last update was rolled back, so it runs with the settings from before.")
	case strings.HasSuffix(status, "_IN_PROGRESS"):
		return check.is(Warn, "Run doctor again when that is over.", "It is %s.", status)
	default:
		return check.is(Fail, remedy, "It is %s.", status)
	}
}
