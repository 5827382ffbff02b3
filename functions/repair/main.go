// Command repair is the Lambda function behind the repair workflow's steps.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"hudi-sentinel/internal/alert/sns"
	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/spark"
	"hudi-sentinel/internal/repair/workflow"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger/queue"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	steps, err := wire(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambda.Start(steps.Handle)
}

func wire(ctx context.Context, log *slog.Logger) (*workflow.Workflow, error) {
	d, err := config.DeploymentFromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	if d.HealthTable == "" || d.TopicARN == "" || d.ScheduleQueueURL == "" {
		return nil, errors.New("set HUDI_SENTINEL_HEALTH_TABLE, HUDI_SENTINEL_TOPIC_ARN and HUDI_SENTINEL_SCHEDULE_QUEUE_URL")
	}
	aws, err := awsclient.Load(ctx, "")
	if err != nil {
		return nil, err
	}
	drivers := lake.Drivers{storage.S3: s3lake.New().Open}
	configuration, audits := config.NewLive(d, os.Getenv, drivers.Open), queue.New(aws, d.ScheduleQueueURL)
	items := dynamo.New(aws, d.HealthTable)
	announcer := dispatch.Announcer{Publisher: sns.New(aws, d.TopicARN), Stack: d.StackName, Region: aws.Region}
	return &workflow.Workflow{
		Records: dispatch.Records{Items: items, Announce: announcer.Outcome, MaxAttempts: d.MaxRepairAttempts},
		Settings: func(ctx context.Context, location storage.Location) (config.Settings, bool, error) {
			cfg, err := configuration.Get(ctx)
			if err != nil { // a job that has run must still be verified and announced
				cfg, err = (&sentinel.Service{Items: items}).LastGoodConfig(ctx, sentinel.StackConfig, err, config.Sources{})
			}
			if err != nil {
				return config.Settings{}, false, err
			}
			settings, err := health.NewStore(items).Settings(ctx, cfg, location)
			return settings, fleet.Scope(d.Scope).Check(location) == nil && !cfg.Excluded(location), err
		},
		Open: drivers.Open,
		Ask:  announcer.Request,
		Refresh: func(ctx context.Context, location storage.Location) error {
			return audits.Enqueue(ctx, location, report.DepthFull, time.Now())
		},
		Engine:          d.RepairEngine,
		Hudi:            spark.OnGlue(d.GlueVersion),
		ScriptURI:       d.RepairScriptURI,
		MaxConcurrent:   d.MaxConcurrentRepairs,
		ApprovalTimeout: d.ApprovalTimeout,
		MaxMemoryBytes:  memory.Limit(int64(lambdacontext.MemoryLimitInMB)),
		Now:             time.Now,
		Log:             log,
	}, nil
}
