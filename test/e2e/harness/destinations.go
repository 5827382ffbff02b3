package harness

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/awstest"
)

// Slack takes the place of a Slack webhook.
type Slack = alerttest.Slack

// NewSlack starts a webhook for the length of the test.
func (s *Stack) NewSlack() *Slack { return alerttest.NewSlack(s.t) }

// NewSecret stores a secret and returns its ARN.
func (s *Stack) NewSecret(value string) string {
	s.t.Helper()
	secret, err := secretsmanager.NewFromConfig(s.Config).CreateSecret(s.t.Context(),
		&secretsmanager.CreateSecretInput{Name: aws.String(awstest.UniqueName("secret")), SecretString: &value})
	s.check(err)
	return *secret.ARN
}
