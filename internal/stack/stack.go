// Package stack finds the resources and settings of a deployed stack.
package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/smithy-go"
)

// ErrNotFound means that no stack has the name.
var ErrNotFound = errors.New("no such stack")

// Version is that of the template which this program was built beside. Raise both for each release.
const Version = "0.2.0"

// Names of the template's outputs.
const (
	VersionOutput   = "Version"
	HealthTable     = "HealthTableName"
	Topic           = "TopicArn"
	MailTopic       = "MailTopicArn"
	AuditFunction   = "AuditFunctionName"
	EventRule       = "EventRuleName"
	DeletionRule    = "DeletionRuleName"
	EventQueue      = "EventQueueArn"
	JobRole         = "MadeJobRoleArn"
	DeadLetterQueue = "DeadLetterQueueUrl"
)

// Stack is a deployment of template.yaml.
type Stack struct {
	Name    string
	Status  string // CloudFormation's, such as CREATE_COMPLETE
	Created time.Time
	Outputs map[string]string
	// Parameters are those that the stack was deployed with.
	Parameters map[string]string

	aws aws.Config
}

// Describe looks a stack up by name or ARN.
func Describe(ctx context.Context, cfg aws.Config, name string) (*Stack, error) {
	out, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	var refused smithy.APIError
	if errors.As(err, &refused) && strings.Contains(refused.ErrorMessage(), "does not exist") || err == nil && len(out.Stacks) == 0 {
		return nil, fmt.Errorf("%w: %s in %s", ErrNotFound, name, cfg.Region)
	}
	if err != nil {
		return nil, fmt.Errorf("describe the stack %s: %w", name, err)
	}
	found := out.Stacks[0]
	s := &Stack{
		Name: aws.ToString(found.StackName), Status: string(found.StackStatus), Created: aws.ToTime(found.CreationTime),
		Outputs: map[string]string{}, Parameters: map[string]string{}, aws: cfg,
	}
	for _, parameter := range found.Parameters {
		s.Parameters[aws.ToString(parameter.ParameterKey)] = aws.ToString(parameter.ParameterValue)
	}
	for _, output := range found.Outputs {
		s.Outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return s, nil
}

// Output returns an output that the stack must have.
func (s *Stack) Output(name string) (string, error) {
	if s.Outputs[name] == "" {
		return "", fmt.Errorf("the stack %s (%s) has no output %s: is it a finished deployment of hudi-sentinel?", s.Name, s.Status, name)
	}
	return s.Outputs[name], nil
}

// Environment returns the audit function's variables, which hold the settings
// that the stack audits with.
func (s *Stack) Environment(ctx context.Context) (map[string]string, error) {
	function, err := s.Output(AuditFunction)
	if err != nil {
		return nil, err
	}
	out, err := lambda.NewFromConfig(s.aws).GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &function})
	switch {
	case err != nil:
	case out.Environment == nil:
		err = errors.New("it has no environment")
	case out.Environment.Error != nil:
		err = errors.New(aws.ToString(out.Environment.Error.Message))
	default:
		return out.Environment.Variables, nil
	}
	return nil, fmt.Errorf("read the settings of the function %s: %w", function, err)
}
