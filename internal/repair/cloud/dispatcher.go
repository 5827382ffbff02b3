// Package cloud runs repair's workflow on Step Functions.
package cloud

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/repair/dispatch"
)

// NewDispatcher returns a deployment's Starter, which remembers attempts in
// items. A nil publisher leaves announcements to the next audit.
func NewDispatcher(cfg aws.Config, d config.Deployment, items kv.Backend, publisher alert.Publisher) *dispatch.Dispatcher {
	records := dispatch.Records{Items: items, MaxAttempts: d.MaxRepairAttempts}
	if publisher != nil {
		records.Announce = dispatch.Announcer{Publisher: publisher, Stack: d.StackName, Region: cfg.Region}.Outcome
	}
	return &dispatch.Dispatcher{Records: records, Executions: NewExecutions(cfg), StateMachine: d.RepairStateMachineARN, Now: time.Now}
}
