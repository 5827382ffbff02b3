package doctor

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

// Executions is how many functions a stack runs at once: the audits of two queues, and
// two more for the schedules, alerts and repairs.
func Executions(maxConcurrentAudits int) int { return 2*maxConcurrentAudits + 2 }

// concurrency matters because a queue's message that Lambda throttles waits half an hour.
func (d Deployment) concurrency(ctx context.Context) Check {
	check := Check{Name: "concurrency", Subject: d.Stack.Name}
	out, err := lambda.NewFromConfig(d.AWS).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err != nil { // only a warning, so that credentials which sufficed for the other checks still do
		check = check.unchecked("lambda:GetAccountSettings", err)
		check.Result = Warn
		return check
	}
	audits, _ := strconv.Atoi(d.Stack.Parameters["MaxConcurrentAudits"]) // the template allows only numbers
	needs, free := Executions(audits), int(aws.ToInt32(out.AccountLimit.UnreservedConcurrentExecutions))
	if needs > free {
		return check.is(Warn, "Lower MaxConcurrentAudits, or ask AWS to raise the quota of concurrent executions.",
			"The stack may start %d functions at once, and the account allows %d. Audits that Lambda throttles run late.", needs, free)
	}
	return check.pass("The stack needs %d of the account's %d concurrent executions.", needs, free)
}
