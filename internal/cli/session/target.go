package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/pflag"

	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/stack"
)

// Target says where health is stored: in a file, a stack or a DynamoDB table.
// At most one of the three is set.
type Target struct {
	state, Stack, HealthTable string
	Region                    string

	stackFlags []string
	// stacks are all that were named. If there are several, only the sessions of Sources have a Stack.
	stacks []stackRef
}

func (t *Target) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.state, "state", "", "the `FILE` that stores the tables' health (default: in your user folder)")
	flags.StringArrayVar(&t.stackFlags, "stack", nil, "use the store and settings of the deployed stack `NAME`")
	flags.StringVar(&t.HealthTable, "health-table", "", "use the DynamoDB table `NAME` as the store")
	flags.StringVar(&t.Region, "stack-region", "", "the `REGION` of that stack or table (default: the SDK's)")
}

// resolveTarget falls back on the environment, which any of the three flags outranks.
func (s *Session) resolveTarget() (err error) {
	t := &s.Target
	t.Region = cmp.Or(t.Region, s.variable("STACK_REGION"))
	given, stacks := "--state, --stack and --health-table", strings.Join(t.stackFlags, ",")
	if t.state+stacks+t.HealthTable == "" {
		t.state, stacks, t.HealthTable = s.variable("STATE"), s.variable("STACK"), s.variable("HEALTH_TABLE")
		given = "HUDI_SENTINEL_STATE, HUDI_SENTINEL_STACK and HUDI_SENTINEL_HEALTH_TABLE"
	}
	if cmp.Or(t.state, stacks, t.HealthTable) != t.state+stacks+t.HealthTable {
		return usage.Errorf("%s each name a store: give only one", given)
	}
	if t.stacks, err = parseStacks(stacks); len(t.stacks) == 1 {
		s.use(t.stacks[0])
	}
	return err
}

// Remote reports whether the store is in DynamoDB.
func (t *Target) Remote() bool { return len(t.stacks) > 0 || t.Stack != "" || t.HealthTable != "" }

// cloudState remembers what has been looked up in AWS.
type cloudState struct {
	config    *aws.Config
	stack     *stack.Stack
	variables map[string]string
}

// AWSConfig reaches the sentinel's own resources. The lake has its own settings.
func (s *Session) AWSConfig(ctx context.Context) (aws.Config, error) {
	if s.cloud.config == nil {
		cfg, err := awsclient.LoadProfile(ctx, s.Target.Region, s.Drivers.S3.Profile)
		if err != nil {
			return aws.Config{}, err
		}
		cfg = awsclient.ForARN(cfg, cmp.Or(s.Target.Stack, s.Target.HealthTable))
		s.cloud.config = &cfg
	}
	return *s.cloud.config, nil
}

// DeployedStack describes the stack that --stack names.
func (s *Session) DeployedStack(ctx context.Context) (*stack.Stack, error) {
	if s.Target.Stack == "" {
		return nil, usage.Errorf("this needs a deployed stack: name it with --stack")
	}
	if s.cloud.stack != nil {
		return s.cloud.stack, nil
	}
	cfg, err := s.AWSConfig(ctx)
	if err != nil {
		return nil, err
	}
	s.cloud.stack, err = stack.Describe(ctx, cfg, s.Target.Stack)
	if errors.Is(err, stack.ErrNotFound) {
		return nil, fmt.Errorf("%w; if it is in another region, give --stack-region", err)
	}
	return s.cloud.stack, err
}

// stackOutput returns one output of the stack that --stack names.
func (s *Session) stackOutput(ctx context.Context, name string) (string, error) {
	deployed, err := s.DeployedStack(ctx)
	if err != nil {
		return "", err
	}
	return deployed.Output(name)
}

// environment is the process's variables over, with --stack, the audit function's.
func (s *Session) environment(ctx context.Context) (func(string) string, error) {
	if s.Target.Stack != "" && s.cloud.variables == nil {
		deployed, err := s.DeployedStack(ctx)
		if err != nil {
			return nil, err
		}
		if s.cloud.variables, err = deployed.Environment(ctx); err != nil {
			return nil, err
		}
	}
	return func(name string) string { return cmp.Or(usage.Trim(s.Getenv(name)), s.cloud.variables[name]) }, nil
}

// Deployment names the AWS resources in use. With the embedded store its
// HealthTable is empty.
func (s *Session) Deployment(ctx context.Context) (config.Deployment, error) {
	env, err := s.environment(ctx)
	if err != nil {
		return config.Deployment{}, err
	}
	deployment, err := config.DeploymentFromEnv(env)
	if err != nil {
		return config.Deployment{}, err
	}
	deployment.HealthTable, err = s.healthTable(ctx)
	return deployment, err
}

// healthTable is the DynamoDB table in use, or "" with the embedded store.
func (s *Session) healthTable(ctx context.Context) (string, error) {
	if s.Target.Stack == "" {
		return s.Target.HealthTable, nil
	}
	return s.stackOutput(ctx, stack.HealthTable)
}
