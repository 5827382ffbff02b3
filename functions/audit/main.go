// Command audit is the Lambda function that audits tables. See package handler.
package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/pagerduty"
	"hudi-sentinel/internal/alert/sns"
	"hudi-sentinel/internal/alert/webhook"
	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet/glue"
	"hudi-sentinel/internal/handler"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/repair/cloud"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger/queue"
)

func main() {
	h, err := wire(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(h.Handle)
}

func wire(ctx context.Context) (*handler.Handler, error) {
	d, err := config.DeploymentFromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	if len(d.Scope) == 0 || d.HealthTable == "" || d.TopicARN == "" || d.ScheduleQueueURL == "" {
		return nil, errors.New("set HUDI_SENTINEL_SCOPE, _HEALTH_TABLE, _TOPIC_ARN and _SCHEDULE_QUEUE_URL, as template.yaml does")
	}
	aws, err := awsclient.Load(ctx, "")
	if err != nil {
		return nil, err
	}
	items := dynamo.New(aws, d.HealthTable)
	drivers, publisher := lake.Drivers{storage.S3: s3lake.New().Open}, sns.New(aws, d.TopicARN)
	schedule := queue.New(aws, d.ScheduleQueueURL)
	var outlets []alert.Outlet
	// Pages leave from the outbox, in order. Through the topic, a resolve could overtake its trigger.
	if secret := os.Getenv("HUDI_SENTINEL_PAGERDUTY_SECRET_ARN"); secret != "" {
		client := webhook.New(awsclient.SecretReader(aws, secret), slog.New(slog.NewJSONHandler(os.Stdout, nil)))
		outlets = append(outlets, alert.Outlet{Name: alert.Pager, Publisher: pagerduty.Publisher{Client: client, Stack: d.StackName, Identity: d.HealthTable}})
	}
	return handler.New(handler.Dependencies{
		Deployment:     d,
		Config:         config.NewLive(d, os.Getenv, drivers.Open).Get,
		Open:           drivers.Open,
		Catalog:        glue.New(aws),
		Entries:        glue.NewEntries(func() (sdk.Config, error) { return aws, nil }),
		Backend:        items,
		Publisher:      publisher,
		Outlets:        outlets,
		Starter:        cloud.NewDispatcher(aws, d, items, publisher),
		Send:           schedule.Send,
		SendLater:      schedule.SendLater,
		WebhookKey:     awsclient.CacheSecret(awsclient.SecretReader(aws, d.WebhookSecretARN), time.Now),
		MaxMemoryBytes: memory.Limit(int64(lambdacontext.MemoryLimitInMB)),
		Output:         os.Stdout,
		Now:            time.Now,
	}), nil
}
