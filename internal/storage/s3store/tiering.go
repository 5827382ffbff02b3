package s3store

import (
	"context"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/storage"
)

// ArchiveTierRules returns the names and prefixes of the bucket's enabled Intelligent-Tiering
// configurations. Each one switches on an archive tier, since the other tiers need none.
func (s *Store) ArchiveTierRules(ctx context.Context) (rules []storage.Rule, _ error) {
	request := s3.ListBucketIntelligentTieringConfigurationsInput{Bucket: &s.bucket}
	for {
		page, err := s.client.ListBucketIntelligentTieringConfigurations(ctx, &request)
		switch {
		case StatusCode(err) == http.StatusNotImplemented:
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("read the Intelligent-Tiering of s3://%s: %w", s.bucket, explainNeeding("s3:GetIntelligentTieringConfiguration", err))
		}
		for _, from := range page.IntelligentTieringConfigurationList {
			if from.Status == types.IntelligentTieringStatusEnabled {
				rules = append(rules, storage.Rule{Name: aws.ToString(from.Id), Prefix: tieringPrefix(from.Filter)})
			}
		}
		// A server that ignores the question lists the bucket's objects, and those pages have tokens too.
		if len(page.IntelligentTieringConfigurationList) == 0 || aws.ToString(page.NextContinuationToken) == "" {
			return rules, nil
		}
		request.ContinuationToken = page.NextContinuationToken
	}
}

func tieringPrefix(filter *types.IntelligentTieringFilter) string {
	switch {
	case filter == nil:
		return ""
	case filter.And != nil:
		return aws.ToString(filter.And.Prefix)
	default:
		return aws.ToString(filter.Prefix)
	}
}
