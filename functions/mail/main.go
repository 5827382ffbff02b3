// Command mail is the Lambda function that passes the alert topic on to the mail topic as plain text.
package main

import (
	"context"
	"log/slog"
	"os"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/sns"
	"hudi-sentinel/internal/alert/subscriber"
	"hudi-sentinel/internal/awsclient"
)

func main() {
	subscriber.Serve(func(ctx context.Context, _ *slog.Logger) (alert.Publisher, error) {
		aws, err := awsclient.Load(ctx, "")
		topic := sns.New(aws, os.Getenv("HUDI_SENTINEL_MAIL_TOPIC_ARN"))
		return sns.Mail{Topic: topic, Stack: os.Getenv("HUDI_SENTINEL_STACK_NAME")}, err
	})
}
