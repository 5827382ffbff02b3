package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/pagerduty"
	"hudi-sentinel/internal/alert/slack"
	"hudi-sentinel/internal/alert/sns"
	"hudi-sentinel/internal/alert/webhook"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/repair/cloud"
	"hudi-sentinel/internal/sentinel"
)

// deadOutletRest is how long a run passes over a destination that did not answer.
const deadOutletRest = time.Minute

// ownOutlets returns the destinations that the environment names. A stack has its own.
func (a *app) ownOutlets(ctx context.Context) (outlets []alert.Outlet) {
	connect := func(variable string, service webhook.Service) *webhook.Client {
		secret := a.Variable(variable)
		if secret == "" {
			return nil
		}
		if a.Target.Stack != "" {
			a.Notef("%s%s is ignored, because a stack has its own destinations.", config.EnvPrefix, variable)
			return nil
		}
		client := webhook.New(func(context.Context) (string, error) { return secret, nil }, slog.New(slog.NewTextHandler(a.Stderr, nil)))
		client.Rest = deadOutletRest
		// Said now, or the slip would show only with the first alert. That alert waits in the outbox.
		if _, err := client.Routes(ctx, service); err != nil {
			a.Notef("%s%s: %v.", config.EnvPrefix, variable, err)
		}
		return client
	}
	if client := connect(session.PagerDutyKey, pagerduty.Service); client != nil {
		outlets = append(outlets, alert.Outlet{Name: alert.Pager, Publisher: pagerduty.Publisher{Client: client, URL: a.Variable(session.PagerDutyURL), Identity: a.Target.HealthTable}})
	}
	if client := connect(session.SlackWebhook, slack.Service); client != nil {
		outlets = append(outlets, alert.Outlet{Name: alert.Slack, Publisher: slack.Publisher{Client: client}, Turns: &sync.Mutex{}})
	}
	if a.Target.Stack != "" { // its next audit pages, with a key that only it may read
		return []alert.Outlet{{Name: alert.Pager}}
	}
	return outlets
}

// connectOutlets says where the topic's alerts go, and repairs if any of the tables has a state machine.
func (a *app) connectOutlets(ctx context.Context, service *sentinel.Service, tables []config.Settings, stderr io.Writer) error {
	deployment, printer := service.Deployment, alert.NewPrinter(stderr)
	printer.Brief = a.Format == screen.FormatText // the report or the error says the rest
	service.Publisher = printer
	repairs := slices.ContainsFunc(tables, func(s config.Settings) bool { return hasWorkflow(deployment, s) })
	if deployment.TopicARN == "" && !repairs {
		return nil
	}
	aws, err := a.AWSConfig(ctx)
	if err != nil {
		return err
	}
	if deployment.TopicARN != "" {
		service.Publisher = sns.New(aws, deployment.TopicARN)
	}
	if repairs {
		service.Starter = cloud.NewDispatcher(aws, deployment, service.Items, repairNotices{a, service.Publisher, service.Outlets})
	}
	return nil
}

// testAlert tries every destination, whichever of them fail.
func (a *app) testAlert(cmd *cobra.Command, opts *runOptions, requestID string) error {
	service, err := a.runService(cmd, opts)
	if err != nil {
		return err
	}
	message := alert.TestNotice(requestID, a.Now()).Message()
	for _, outlet := range (alert.Courier{Publisher: service.Publisher, Others: service.Outlets}).Outlets() {
		err = errors.Join(err, outlet.Send(cmd.Context(), message))
	}
	return err
}

func hasWorkflow(deployment config.Deployment, settings config.Settings) bool {
	return deployment.RepairStateMachineARN != "" || settings.RollbackStateMachineARN != ""
}

// repairNotices publishes what goes through no outbox. Only the topic's failure
// is an error, since the repeat that follows one would reach every destination.
type repairNotices struct {
	app    *app
	topic  alert.Publisher
	others []alert.Outlet
}

func (n repairNotices) Publish(ctx context.Context, m alert.Message) error {
	if err := n.topic.Publish(ctx, m); err != nil {
		return err
	}
	for _, outlet := range n.others {
		if outlet.Name == alert.Slack {
			n.app.NoteError(outlet.Send(ctx, m))
		}
	}
	return nil
}
