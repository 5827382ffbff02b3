package dynamo_test

import (
	"context"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

// newTable creates a table like the template's.
func newTable(t *testing.T, cfg aws.Config) string {
	t.Helper()
	client, name := dynamodb.NewFromConfig(cfg), awstest.UniqueName("health")
	key := func(name string, kind types.KeyType) types.KeySchemaElement {
		return types.KeySchemaElement{AttributeName: &name, KeyType: kind}
	}
	input := &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: types.BillingModePayPerRequest,
		KeySchema:   []types.KeySchemaElement{key("pk", types.KeyTypeHash)},
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{{
			IndexName:  aws.String("by_kind"),
			KeySchema:  []types.KeySchemaElement{key("kind", types.KeyTypeHash), key("sort", types.KeyTypeRange)},
			Projection: &types.Projection{ProjectionType: types.ProjectionTypeAll},
		}},
	}
	for _, attribute := range []string{"pk", "kind", "sort"} {
		input.AttributeDefinitions = append(input.AttributeDefinitions, types.AttributeDefinition{AttributeName: &attribute, AttributeType: types.ScalarAttributeTypeS})
	}
	if _, err := client.CreateTable(t.Context(), input); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.DeleteTable(context.Background(), &dynamodb.DeleteTableInput{TableName: &name}) })
	return name
}

func TestConformance(t *testing.T) {
	cfg := awstest.Emulator(t)
	fresh := func(t *testing.T) kv.Backend { return dynamo.New(cfg, newTable(t, cfg)) }
	kvtest.Conformance(t, fresh)
	healthtest.Promises(t, fresh)
}

func TestAPipelineReadsNativeAttributesWithOneGetItem(t *testing.T) {
	cfg := awstest.Emulator(t)
	table := newTable(t, cfg)
	a := healthtest.Finished("s3://lake/orders", report.DepthFull, healthtest.Start)
	if _, _, err := health.NewStore(dynamo.New(cfg, table)).Save(t.Context(), a, health.Schedule{}, healthtest.Start, nil); err != nil {
		t.Fatal(err)
	}
	out, err := dynamodb.NewFromConfig(cfg).GetItem(t.Context(), &dynamodb.GetItemInput{
		TableName: &table,
		Key:       map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: "hudi_health_orders"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	status, _ := out.Item["status"].(*types.AttributeValueMemberS)
	size, _ := out.Item["uncleaned_storage_mb"].(*types.AttributeValueMemberN)
	valid, _ := out.Item["valid_until"].(*types.AttributeValueMemberN)
	_, isList := out.Item["abandoned_instants"].(*types.AttributeValueMemberL)
	_, isNull := out.Item["clean_age_hours"].(*types.AttributeValueMemberNULL)
	if status == nil || status.Value != "HEALTHY" || size == nil || size.Value != "0.25" || valid == nil || valid.Value != "1772887500" || !isList || !isNull {
		t.Errorf("item: %#v", out.Item)
	}
	if _, expires := out.Item["expires_at"]; expires {
		t.Error("a current record expires from the table")
	}
}

func TestAMissingTableIsAnErrorThatNamesIt(t *testing.T) {
	name := awstest.UniqueName("absent")
	_, err := health.NewStore(dynamo.New(awstest.Emulator(t), name)).Current(t.Context(), "orders")
	if err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v", err)
	}
}
