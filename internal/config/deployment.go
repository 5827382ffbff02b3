package config

import (
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/storage"
)

// Deployment is what the stack tells its functions about itself. A function
// checks for the resources that it needs, since each gets only its own.
type Deployment struct {
	StackName string
	// Scope bounds what may be audited. An empty one allows nothing.
	Scope []storage.Location
	// ConfigURI is the config file's object, or zero.
	ConfigURI storage.Location

	HealthTable           string
	TopicARN              string
	ScheduleQueueURL      string
	RepairStateMachineARN string // the stack's own workflow

	TimelineInterval time.Duration
	FullInterval     time.Duration
	History          time.Duration // how long history is kept

	WebhookAuth      string
	WebhookSecretARN string
	PerTableMetrics  bool

	RepairEngine         string
	RepairScriptURI      string
	GlueVersion          string // empty unless that is the engine
	MaxConcurrentRepairs int
	MaxRepairAttempts    int
	ApprovalTimeout      time.Duration
}

// Values of Deployment.WebhookAuth.
const (
	WebhookOff = "off"
	WebhookIAM = "iam"
	WebhookKey = "key"
)

// Values of Deployment.RepairEngine.
const (
	EngineNone          = "none"
	EngineEMRServerless = "emr-serverless"
	EngineGlue          = "glue"
)

// DeploymentFromEnv reads the variables that the template sets. Its error is an *Error.
func DeploymentFromEnv(env func(name string) string) (Deployment, error) {
	r := variables{env, &problems{}}
	d := Deployment{
		StackName:             r.get("stack_name"),
		HealthTable:           r.get("health_table"),
		TopicARN:              r.get("topic_arn"),
		ScheduleQueueURL:      r.get("schedule_queue_url"),
		RepairStateMachineARN: r.get("repair_state_machine_arn"),
		TimelineInterval:      r.duration("timeline_interval_minutes", 15, time.Minute),
		FullInterval:          r.duration("full_interval_minutes", 240, time.Minute),
		History:               r.duration("history_days", 30, 24*time.Hour),
		WebhookAuth:           r.choice("webhook_auth", WebhookOff, WebhookIAM, WebhookKey),
		WebhookSecretARN:      r.get("webhook_secret_arn"),
		PerTableMetrics:       variable(r, "per_table_metrics", false, ParseBool),
		RepairEngine:          r.choice("repair_engine", EngineNone, EngineEMRServerless, EngineGlue),
		RepairScriptURI:       r.get("repair_script_uri"),
		GlueVersion:           r.get("glue_version"),
		MaxConcurrentRepairs:  variable(r, "max_concurrent_repairs", 2, span{max: 1000}.readWhole),
		MaxRepairAttempts:     variable(r, "max_repair_attempts", 3, span{max: 100}.readWhole),
		ApprovalTimeout:       r.duration("approval_timeout_hours", 24, time.Hour),
		ConfigURI:             variable(r, "config_uri", storage.Location{}, bucketPrefix),
	}
	for _, item := range r.list("scope") {
		prefix, err := bucketPrefix(item)
		if err != nil {
			r.found.add(envName("scope"), "%v", err)
		}
		d.Scope = append(d.Scope, prefix)
	}
	if d.ConfigURI.IsS3() && d.ConfigURI.Path == "" {
		r.found.add(envName("config_uri"), "name the file, as in s3://bucket/sentinel.yaml")
	}
	if d.WebhookAuth == WebhookKey && d.WebhookSecretARN == "" {
		r.found.add(envName("webhook_auth"), "key needs %s", envName("webhook_secret_arn"))
	}
	return d, r.found.err()
}

// bucketPrefix reads bucket/prefix with or without s3://, and never as a folder.
// IAM habits bring a trailing /*, which means the same.
func bucketPrefix(raw string) (storage.Location, error) {
	path := strings.TrimSuffix(strings.TrimPrefix(raw, "arn:aws:s3:::"), "/*")
	if !strings.Contains(path, "://") {
		path = "s3://" + path
	}
	location, err := storage.ParseLocation(path)
	switch {
	case err != nil:
		return storage.Location{}, err
	case !location.IsS3() || strings.Contains(path, "*") || strings.HasPrefix(raw, "/"):
		return storage.Location{}, fmt.Errorf("%s is not bucket/prefix, without wildcards", quote(raw))
	}
	return location, nil
}

type variables struct {
	environment
	found *problems
}

func variable[T any](r variables, key string, unset T, parse func(string) (T, error)) T {
	raw := r.get(key)
	if raw == "" {
		return unset
	}
	value, err := parse(raw)
	if err != nil {
		r.found.add(envName(key), "%v", err)
	}
	return value
}

func (r variables) duration(key string, unset float64, unit time.Duration) time.Duration {
	count := variable(r, key, unset, span{max: float64(maxHours * time.Hour / unit)}.read)
	return time.Duration(count * float64(unit))
}

// choice defaults to the first option.
func (r variables) choice(key string, options ...string) string {
	return variable(r, key, options[0], func(raw string) (string, error) { return oneOf(raw, options) })
}
