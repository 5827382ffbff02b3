// Package awsclient loads the AWS SDK's configuration and reads secrets.
package awsclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// Load returns the SDK's usual configuration and makes no request. The region
// is the one given, else the SDK's, else us-east-1.
func Load(ctx context.Context, region string) (aws.Config, error) {
	return LoadProfile(ctx, region, "")
}

// LoadProfile is Load with a named profile, which outranks credentials in the environment.
func LoadProfile(ctx context.Context, region, profile string) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(profile),
		config.WithRegion(region), config.WithDefaultRegion("us-east-1"), config.WithAppID("hudi-sentinel"))
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	return cfg, nil
}

// ForARN returns cfg set to the region in resource, if that is an ARN with one.
func ForARN(cfg aws.Config, resource string) aws.Config {
	if parsed, err := arn.Parse(resource); err == nil && parsed.Region != "" {
		cfg.Region = parsed.Region
	}
	return cfg
}

// Secret returns the current value of a Secrets Manager secret, given its ARN
// or name. An empty secret is an error.
func Secret(ctx context.Context, cfg aws.Config, id string) (string, error) {
	out, err := secretsmanager.NewFromConfig(ForARN(cfg, id)).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	switch {
	case err != nil:
	case aws.ToString(out.SecretString) != "":
		return *out.SecretString, nil
	case len(out.SecretBinary) > 0:
		return string(out.SecretBinary), nil
	default:
		err = errors.New("it is empty")
	}
	return "", fmt.Errorf("read the secret %s: %w", id, err)
}

// SecretReader returns Secret for one secret.
func SecretReader(cfg aws.Config, id string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) { return Secret(ctx, cfg, id) }
}
