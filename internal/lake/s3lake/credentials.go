package s3lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithy "github.com/aws/smithy-go"

	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/storage/s3store"
)

// secretLifetime is how long a rotated secret's old value may stay in use.
const secretLifetime = 5 * time.Minute

// credentialsFor layers the table's credentials: the SDK's own read the secret,
// and the secret's, if there is one, assume the role.
func credentialsFor(cfg aws.Config, how access) aws.CredentialsProvider {
	cfg.Credentials = named("no AWS credentials were found (set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)", false, cfg.Credentials)
	if how.secretARN != "" {
		cfg.Credentials = named("credentials_secret_arn "+how.secretARN, true, secretProvider{cfg, how.secretARN})
	}
	if how.roleARN != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), how.roleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = "hudi-sentinel"
			if how.externalID != "" {
				o.ExternalID = &how.externalID
			}
		})
		cfg.Credentials = named("cannot assume the role "+how.roleARN, true, role)
	}
	return cfg.Credentials
}

// named caches provider and makes its failures say what failed. Only a remote
// source fails for a passing reason: the SDK's own search ends in a timeout
// whenever there are no credentials at all.
func named(what string, remote bool, provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err == nil {
			return credentials, nil
		}
		if earlier, ok := errors.AsType[*s3store.CredentialsError](err); ok {
			return credentials, earlier
		}
		transient := remote && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
		if answer, ok := errors.AsType[smithy.APIError](err); ok {
			err = fmt.Errorf("%s: %s", answer.ErrorCode(), answer.ErrorMessage())
		}
		return credentials, &s3store.CredentialsError{Err: fmt.Errorf("%s: %w", what, err), Transient: transient}
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

type secretProvider struct {
	cfg aws.Config
	arn string
}

func (p secretProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	text, err := awsclient.Secret(ctx, p.cfg, p.arn)
	if err != nil {
		return aws.Credentials{}, err
	}
	credentials, err := parseSecret(text)
	credentials.CanExpire, credentials.Expires = true, time.Now().Add(secretLifetime)
	return credentials, err
}

// parseSecret takes the field names of the AWS CLI, STS and MinIO. Its error never quotes the secret.
func parseSecret(text string) (aws.Credentials, error) {
	var fields map[string]any
	_ = json.Unmarshal([]byte(text), &fields) // anything else has none of the fields
	var credentials aws.Credentials
	for name, field := range fields {
		value, _ := field.(string)
		value = strings.TrimSpace(value)
		switch strings.TrimPrefix(strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name)), "aws") {
		case "accesskeyid", "accesskey":
			credentials.AccessKeyID = value
		case "secretaccesskey", "secretkey":
			credentials.SecretAccessKey = value
		case "sessiontoken":
			credentials.SessionToken = value
		}
	}
	if !credentials.HasKeys() {
		return aws.Credentials{}, errors.New(`the secret must be JSON with "access_key_id" and "secret_access_key"`)
	}
	return credentials, nil
}
