package s3store

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/storage"
)

// Rules implements storage.Bucket.
func (s *Store) Rules(ctx context.Context) ([]storage.Rule, error) {
	out, err := s.client.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &s.bucket})
	switch {
	case errorCode(err) == "NoSuchLifecycleConfiguration", StatusCode(err) == http.StatusNotImplemented:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the lifecycle rules of s3://%s: %w", s.bucket, explainNeeding("s3:GetLifecycleConfiguration", err))
	}
	return RulesOf(out.Rules), nil
}

// RulesOf returns what the enabled rules of a lifecycle configuration do.
func RulesOf(configured []types.LifecycleRule) (rules []storage.Rule) {
	for _, from := range configured {
		if from.Status != types.ExpirationStatusEnabled {
			continue
		}
		rule := storage.Rule{Name: cmp.Or(aws.ToString(from.ID), "(unnamed)"), Harm: harmOf(from)}
		rule.Prefix, rule.Tagged = filterOf(from)
		if old := from.NoncurrentVersionExpiration; old != nil {
			rule.KeepsOldDays = int(aws.ToInt32(old.NoncurrentDays))
		}
		rules = append(rules, rule)
	}
	return rules
}

func harmOf(rule types.LifecycleRule) string {
	if e := rule.Expiration; e != nil && (aws.ToInt32(e.Days) > 0 || e.Date != nil) {
		return "deletes files " + when(e.Days, e.Date)
	}
	for _, t := range rule.Transitions {
		if t.StorageClass == types.TransitionStorageClassGlacier || t.StorageClass == types.TransitionStorageClassDeepArchive {
			return fmt.Sprintf("puts files out of readers' reach, in %s, %s", t.StorageClass, when(t.Days, t.Date))
		}
	}
	return ""
}

func when(days *int32, date *time.Time) string {
	switch {
	case date != nil:
		return "from " + date.Format(time.DateOnly)
	case aws.ToInt32(days) == 1:
		return "after 1 day"
	default:
		return fmt.Sprintf("after %d days", aws.ToInt32(days))
	}
}

func filterOf(rule types.LifecycleRule) (prefix string, tagged bool) {
	switch filter := rule.Filter; {
	case filter == nil:
		return aws.ToString(rule.Prefix), false //nolint:staticcheck // rules from before filters still have it
	case filter.And != nil:
		return aws.ToString(filter.And.Prefix), len(filter.And.Tags) > 0
	default:
		return aws.ToString(filter.Prefix), filter.Tag != nil
	}
}
