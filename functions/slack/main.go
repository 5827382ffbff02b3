// Command slack is the Lambda function that posts the alert topic to Slack.
package main

import (
	"context"
	"log/slog"
	"os"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/slack"
	"hudi-sentinel/internal/alert/subscriber"
	"hudi-sentinel/internal/alert/webhook"
	"hudi-sentinel/internal/awsclient"
)

func main() {
	subscriber.Serve(func(ctx context.Context, log *slog.Logger) (alert.Publisher, error) {
		aws, err := awsclient.Load(ctx, "")
		secret := awsclient.SecretReader(aws, os.Getenv("HUDI_SENTINEL_SLACK_SECRET_ARN"))
		return slack.Publisher{Client: webhook.New(secret, log), Stack: os.Getenv("HUDI_SENTINEL_STACK_NAME")}, err
	})
}
