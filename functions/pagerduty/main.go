// Command pagerduty is the Lambda function that pages for the stack's own alarms. It must work
// when the audit function, which pages for tables, does not.
package main

import (
	"context"
	"log/slog"
	"os"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/pagerduty"
	"hudi-sentinel/internal/alert/subscriber"
	"hudi-sentinel/internal/alert/webhook"
	"hudi-sentinel/internal/awsclient"
)

func main() {
	subscriber.Serve(func(ctx context.Context, log *slog.Logger) (alert.Publisher, error) {
		aws, err := awsclient.Load(ctx, "")
		secret := awsclient.SecretReader(aws, os.Getenv("HUDI_SENTINEL_PAGERDUTY_SECRET_ARN"))
		return pagerduty.Publisher{Client: webhook.New(secret, log), Stack: os.Getenv("HUDI_SENTINEL_STACK_NAME")}, err
	})
}
