// Package subscriber is what the functions share that pass the stack's topic on to people.
// Each destination has a function of its own, so that Lambda retries only the one that failed.
package subscriber

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"hudi-sentinel/internal/alert"
)

// Serve hands each message of the topic to the publisher that wire returns. It never returns.
func Serve(wire func(context.Context, *slog.Logger) (alert.Publisher, error)) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	publisher, err := wire(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err.Error())
		os.Exit(1)
	}
	lambda.Start(func(ctx context.Context, event events.SNSEvent) error {
		var errs []error
		for _, record := range event.Records {
			errs = append(errs, publisher.Publish(ctx, alert.Read(record.SNS.Subject, record.SNS.Message)))
		}
		return errors.Join(errs...)
	})
}
