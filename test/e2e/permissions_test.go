//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"hudi-sentinel/test/e2e/harness"
)

// The emulator evaluates the policies that the template has rendered.
func TestScopeBoundsWhatTheRolesCanDo(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	lake, second, whole, foreign := s.Bucket, s.NewBucket(), s.NewBucket(), s.NewBucket()
	s.Deploy(harness.Parameters{
		"Scope":           strings.Join([]string{lake + "/orders", lake + "/a/b/c/d/e", second + "/raw/dt=1", whole, strings.Repeat(lake+"/filler,", 6) + lake + "/x/y/z", second + "/last"}, ","),
		"RepairEngine":    "glue",
		"RepairScriptUri": "s3://" + foreign + "/job/hudi_repair.py",
	})
	folders := []struct {
		bucket, prefix string
		inScope        bool
	}{
		{lake, "orders/", true},
		{lake, "orders/.hoodie/", true},
		{lake, "orders_v2/", false},
		{lake, "", false},
		{lake, "a/b/c/d/e/", true},
		{lake, "a/b/c/d/", false},
		{lake, "x/y/z/", true},
		{second, "last/", true},
		{lake, "raw/dt=1/", false}, // another bucket's prefix
		{second, "raw/dt=1/", true},
		{second, "raw/dt=10/", false},
		{second, "orders/", false},
		{whole, "", true},
		{whole, "any/where/", true},
		{foreign, "orders/", false},
	}
	for _, role := range []string{"AuditRole", "RepairRole", "RepairJobRole"} {
		client, isJob := clientAs(s, role), role == "RepairJobRole"
		for _, folder := range folders {
			key := folder.prefix + "file"
			s.In(folder.bucket).Put(key, []byte("data"))
			expect := func(action string, want bool, err error) {
				t.Helper()
				if allowed(t, err) != want {
					t.Errorf("%s may %s %s/%s: %t, want %t", role, action, folder.bucket, folder.prefix, !want, want)
				}
			}
			object, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &folder.bucket, Key: &key})
			if err == nil {
				object.Body.Close()
			}
			expect("read", folder.inScope, err)

			list := &s3.ListObjectsV2Input{Bucket: &folder.bucket}
			if folder.prefix != "" {
				list.Prefix = &folder.prefix
			}
			_, err = client.ListObjectsV2(t.Context(), list)
			expect("list", folder.inScope || isJob && folder.bucket != foreign, err)

			_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &folder.bucket, Key: &key, Body: strings.NewReader("")})
			expect("write", isJob && folder.inScope, err)
			_, err = client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &folder.bucket, Key: &key})
			expect("delete", isJob && folder.inScope, err)
		}
	}

	s.Put("a/b_$folder$", nil)
	marker, err := clientAs(s, "RepairJobRole").GetObject(t.Context(), &s3.GetObjectInput{Bucket: &lake, Key: aws.String("a/b_$folder$")})
	must(t, err) // the marker of a folder above the scope
	marker.Body.Close()

	_, err = clientAs(s, "AuditRole").ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &lake, Prefix: aws.String("orders")})
	if allowed(t, err) {
		t.Error(`the prefix "orders" without its slash lists orders_v2 too, and was allowed`)
	}
}

func TestTemplateRefusesParametersThatCannotWork(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	for name, c := range map[string]struct {
		parameters harness.Parameters
		message    string
	}{
		"a scheme":            {harness.Parameters{"Scope": "s3://lake/orders"}, "without s3://"},
		"a wildcard":          {harness.Parameters{"Scope": "lake/orders,lake/*"}, "Scope"},
		"an empty entry":      {harness.Parameters{"Scope": "lake/orders,"}, "Scope"},
		"too deep a prefix":   {harness.Parameters{"Scope": "lake/1/2/3/4/5/6"}, "at most five"},
		"a trailing slash":    {harness.Parameters{"Scope": "lake/orders/"}, "trailing slash"},
		"a thirteenth entry":  {harness.Parameters{"Scope": strings.Repeat("lake/a,", 12) + "lake/b"}, "up to twelve"},
		"subnets alone":       {harness.Parameters{"VpcSubnetIds": "subnet-0a"}, "VpcSecurityGroupIds"},
		"a gate for anyone":   {harness.Parameters{"GatePrincipalArns": "*"}, "without wildcards"},
		"a config pattern":    {harness.Parameters{"ConfigUri": "s3://lake/*"}, "s3://bucket/key"},
		"a key's alias":       {harness.Parameters{"LakeKmsKeyArns": "arn:aws:kms:us-east-1:000000000000:alias/lake"}, "not aliases"},
		"a secret's name":     {harness.Parameters{"SlackSecretArn": "slack-webhook"}, "full ARN"},
		"a partial ARN":       {harness.Parameters{"CredentialsSecretArns": "arn:aws:secretsmanager:us-east-1:000000000000:secret:minio"}, "full ARN"},
		"a workflow's alias":  {harness.Parameters{"RollbackStateMachineArn": "arn:aws:states:us-east-1:000000000000:stateMachine:undo:live"}, "alias"},
		"an engine, no job":   {harness.Parameters{"RepairEngine": "glue"}, "RepairScriptUri"},
		"EMR, no application": {harness.Parameters{"RepairEngine": "emr-serverless", "RepairScriptUri": "s3://lake/job.py"}, "EmrApplicationId"},
	} {
		if err := s.TryDeploy(c.parameters); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: got %v, want a refusal that says %q", name, err, c.message)
		}
	}
}

func clientAs(s *harness.Stack, logicalID string) *s3.Client {
	return s3.New(s.S3.Options(), func(o *s3.Options) {
		o.Credentials = credentials.StaticCredentialsProvider{Value: s.Assume(s.OpenRole(logicalID))}
	})
}

func allowed(t *testing.T, err error) bool {
	t.Helper()
	var refusal smithy.APIError
	if err != nil && (!errors.As(err, &refusal) || refusal.ErrorCode() != "AccessDenied") {
		t.Fatal(err)
	}
	return err == nil
}
