package doctor

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

func TestLifecycleRules(t *testing.T) {
	type rule = types.LifecycleRule
	under := func(prefix string) *types.LifecycleRuleFilter { return &types.LifecycleRuleFilter{Prefix: &prefix} }
	month := &types.LifecycleExpiration{Days: new(int32(30))}
	moveTo := func(class types.TransitionStorageClass) []types.Transition {
		return []types.Transition{{Days: new(int32(90)), StorageClass: class}}
	}
	tag := types.Tag{Key: new("temporary"), Value: new("yes")}
	for name, c := range map[string]struct {
		rule rule
		want Result
	}{
		"the whole bucket":          {rule{Expiration: month, Filter: &types.LifecycleRuleFilter{}}, Fail},
		"a parent":                  {rule{Expiration: month, Filter: under("lake/")}, Fail},
		"the start of the name":     {rule{Expiration: month, Filter: under("lake/ord")}, Fail},
		"one partition":             {rule{Expiration: month, Filter: under("lake/orders/2020/")}, Fail},
		"the old form of prefix":    {rule{Expiration: month, Prefix: new("lake/")}, Fail},
		"on a date":                 {rule{Expiration: &types.LifecycleExpiration{Date: new(time.Now())}}, Fail},
		"large files only":          {rule{Expiration: month, Filter: &types.LifecycleRuleFilter{And: &types.LifecycleRuleAndOperator{Prefix: new("lake/"), ObjectSizeGreaterThan: new(int64(1))}}}, Fail},
		"to Glacier":                {rule{Transitions: moveTo(types.TransitionStorageClassGlacier)}, Fail},
		"to Deep Archive":           {rule{Transitions: moveTo(types.TransitionStorageClassDeepArchive)}, Fail},
		"tagged files":              {rule{Expiration: month, Filter: &types.LifecycleRuleFilter{Tag: &tag}}, Warn},
		"tagged files elsewhere":    {rule{Expiration: month, Filter: &types.LifecycleRuleFilter{And: &types.LifecycleRuleAndOperator{Prefix: new("logs/"), Tags: []types.Tag{tag}}}}, Pass},
		"a sibling":                 {rule{Expiration: month, Filter: under("lake/orders_v2/")}, Pass},
		"the old form, elsewhere":   {rule{Expiration: month, Prefix: new("logs/")}, Pass},
		"disabled":                  {rule{Expiration: month, Status: types.ExpirationStatusDisabled}, Pass},
		"to Glacier Instant":        {rule{Transitions: moveTo(types.TransitionStorageClassGlacierIr)}, Pass},
		"old versions":              {rule{NoncurrentVersionExpiration: &types.NoncurrentVersionExpiration{NoncurrentDays: new(int32(1))}}, Pass},
		"delete markers":            {rule{Expiration: &types.LifecycleExpiration{ExpiredObjectDeleteMarker: new(true)}}, Pass},
		"uploads that never closed": {rule{AbortIncompleteMultipartUpload: &types.AbortIncompleteMultipartUpload{DaysAfterInitiation: new(int32(1))}}, Pass},
	} {
		if c.rule.Status == "" {
			c.rule.Status = types.ExpirationStatusEnabled
		}
		got := judgeRules(Check{}, s3store.RulesOf([]rule{c.rule}), []storage.Location{{Scheme: storage.S3, Bucket: "b", Path: "lake/orders"}})
		if len(got) != 1 || got[0].Result != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestLifecycleAtTheBucketsRootAndWithoutTables(t *testing.T) {
	rules := s3store.RulesOf([]types.LifecycleRule{{
		Status: types.ExpirationStatusEnabled, Expiration: &types.LifecycleExpiration{Days: new(int32(1))},
		Filter: &types.LifecycleRuleFilter{Prefix: new("2020/")},
	}})
	if got := judgeRules(Check{}, rules, []storage.Location{{Scheme: storage.S3, Bucket: "b"}}); got[0].Result != Fail {
		t.Errorf("a table at the root: %+v", got)
	}
	if got := judgeRules(Check{}, rules, nil); got[0].Result != Unchecked {
		t.Errorf("no known table: %+v", got)
	}
}
