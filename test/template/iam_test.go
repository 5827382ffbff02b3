package template

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/sentinel"
)

var (
	logging = []string{"logs:CreateLogStream", "logs:PutLogEvents"}
	// What it takes to read the lake and to speak, and nothing that changes a table.
	auditing = []string{
		"s3:GetObject", "s3:ListBucket", "kms:Decrypt", "sts:AssumeRole", "secretsmanager:GetSecretValue",
		"dynamodb:GetItem", "dynamodb:PutItem", "sns:Publish", "kms:GenerateDataKey*", "sqs:SendMessage",
	}
)

// A new permission has to be added here too, where a reviewer sees it.
func TestNoFunctionCanWriteToTheLake(t *testing.T) {
	template := load(t)
	want := map[string][]string{
		"AuditFunction": slices.Concat(logging, auditing, []string{
			"s3:GetLifecycleConfiguration", "dynamodb:Query", "glue:GetTables", "glue:GetTable", "glue:GetPartitions",
			"sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage",
			"states:DescribeExecution", "states:StartExecution",
		}),
		"RepairFunction":    slices.Concat(logging, auditing),
		"MailFunction":      slices.Concat(logging, []string{"sns:Publish", "kms:Decrypt", "kms:GenerateDataKey*", "sqs:SendMessage"}),
		"PagerDutyFunction": slices.Concat(logging, []string{"secretsmanager:GetSecretValue", "kms:Decrypt", "sqs:SendMessage"}),
		"SlackFunction":     slices.Concat(logging, []string{"secretsmanager:GetSecretValue", "kms:Decrypt", "sqs:SendMessage"}),
	}
	got := map[string][]string{}
	for name, function := range resources(template, "AWS::Serverless::Function") {
		for _, statement := range grants(t, template, function.at("Role").target()) {
			got[name] = append(got[name], statement.at("Action").words()...)
		}
		slices.Sort(got[name])
		got[name] = slices.Compact(got[name])
		slices.Sort(want[name])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the functions' actions (-want +got):\n%s", diff)
	}
}

func TestEveryGrantNamesItsActionsAndResources(t *testing.T) {
	template := load(t)
	for role := range resources(template, "AWS::IAM::Role") {
		for _, statement := range grants(t, template, role) {
			actions, targets := statement.at("Action").words(), statement.at("Resource").words()
			if len(actions) == 0 || len(targets) == 0 || slices.Contains(targets, "*") ||
				slices.ContainsFunc(actions, func(action string) bool { return strings.HasSuffix(action, ":*") }) {
				t.Errorf("%s, line %d: grants %v on %v", role, statement.Line, actions, targets)
			}
		}
	}
}

func TestOnlyTheJobCanEncryptWithTheLakesKeys(t *testing.T) {
	template := load(t)
	for role := range resources(template, "AWS::IAM::Role") {
		for _, statement := range grants(t, template, role) {
			actions := statement.at("Action").words()
			if statement.at("Resource").Value == "LakeKmsKeyArns" && role != "RepairJobRole" && !slices.Equal(actions, []string{"kms:Decrypt"}) {
				t.Errorf("%s has %v", role, actions)
			}
		}
	}
}

// The emulator does not evaluate this condition.
func TestTheRepairFunctionCannotOpenAGate(t *testing.T) {
	for _, statement := range grants(t, load(t), "RepairRole") {
		keys := statement.at("Condition", "ForAllValues:StringLike", "dynamodb:LeadingKeys").words()
		if slices.Contains(statement.at("Action").words(), "dynamodb:PutItem") && !slices.Equal(keys, []string{"repair#*"}) {
			t.Errorf("line %d: it may put items whose keys are %v", statement.Line, keys)
		}
	}
}

// Without that key it could not verify a job that ends while the config has a mistake.
func TestTheRepairFunctionCanReadTheLastGoodConfig(t *testing.T) {
	store := &keysRead{}
	_, _ = (&sentinel.Service{Items: store}).LastGoodConfig(t.Context(), sentinel.StackConfig, errors.New("a mistake"), config.Sources{})
	mayRead := func(key string) bool {
		return slices.ContainsFunc(grants(t, load(t), "RepairRole"), func(statement node) bool {
			patterns := statement.at("Condition", "ForAllValues:StringLike", "dynamodb:LeadingKeys").words()
			return slices.Contains(statement.at("Action").words(), "dynamodb:GetItem") && (len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
				matches, _ := path.Match(pattern, key)
				return matches
			}))
		})
	}
	if len(store.keys) != 1 || !mayRead(store.keys[0]) || mayRead("config#sentinel.yaml") {
		t.Errorf("it must read %q, and no other config", store.keys)
	}
}

type keysRead struct {
	kv.Backend
	keys []string
}

func (s *keysRead) Get(_ context.Context, key string) (kv.Item, error) {
	s.keys = append(s.keys, key)
	return kv.Item{Key: key}, nil
}

// grants returns a role's statements: its own, its managed policies' and those attached to it.
func grants(t *testing.T, template node, name string) []node {
	t.Helper()
	role, found := resources(template, "AWS::IAM::Role")[name]
	if !found {
		t.Fatalf("the role %q is not in the template, so nothing is known about it", name)
	}
	documents := []node{role.at("Policies")}
	managed := resources(template, "AWS::IAM::ManagedPolicy")
	for _, attached := range role.at("ManagedPolicyArns").Content {
		policy := attached.Value
		if joinsVPC(node{attached}) {
			continue
		}
		if _, found := managed[policy]; !found {
			t.Fatalf("%s has the policy %s from outside the template", name, policy)
		}
		documents = append(documents, managed[policy])
	}
	for _, kind := range []string{"AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"} {
		for _, policy := range resources(template, kind) {
			if slices.Contains(policy.at("Roles").words(), name) || policy.at("RoleName").Value == name {
				documents = append(documents, policy)
			}
		}
	}
	var statements []node
	for _, document := range documents {
		document.walk(func(n node) {
			if n.at("Effect").Value == "Allow" {
				statements = append(statements, n)
			}
		})
	}
	return statements
}

// joinsVPC recognises the one policy of AWS's own, which covers network interfaces and logs.
func joinsVPC(policy node) bool {
	return slices.Equal(policy.words(), []string{"InVpc", "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole", "AWS::NoValue"})
}

// An account that demands either refuses the whole stack for one role or function without it.
func TestEveryRoleTakesTheBoundaryAndEveryFunctionCanJoinTheVPC(t *testing.T) {
	template := load(t)
	roles := resources(template, "AWS::IAM::Role")
	for name, role := range roles {
		if !slices.Contains(role.at("PermissionsBoundary").words(), "PermissionsBoundaryArn") {
			t.Errorf("%s has no boundary", name)
		}
	}
	for name, function := range resources(template, "AWS::Serverless::Function") {
		if !slices.ContainsFunc(roles[function.at("Role").target()].at("ManagedPolicyArns").Content, func(n *yaml.Node) bool { return joinsVPC(node{n}) }) {
			t.Errorf("%s may make no network interface", name)
		}
	}
}

func TestTheLakesKeysServeWhereTheyAreUsed(t *testing.T) {
	template := load(t)
	for role, want := range map[string]string{"AuditRole": "s3.* glue.*", "RepairJobRole": "s3.* dynamodb.*"} {
		var services []string
		for _, statement := range grants(t, template, role) {
			if statement.at("Resource").Value == "LakeKmsKeyArns" {
				services = append(services, statement.at("Condition", "StringLike", "kms:ViaService").words()...)
			}
		}
		if got := strings.ReplaceAll(strings.Join(services, " "), ".amazonaws.com", ""); got != want {
			t.Errorf("%s may use them through %q, want %q", role, got, want)
		}
	}
}

func TestAnotherAccountsGateGetsWhatTheExamplePolicyGrants(t *testing.T) {
	text, err := os.ReadFile("../../examples/reader-policy.json")
	var example yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(text, &example)); err != nil {
		t.Fatal(err)
	}
	granted := func(policy node) (words []string) {
		policy.walk(func(n node) { words = slices.Concat(words, n.at("Action").words(), n.at("Condition").words()) })
		return words
	}
	table := load(t).at("Resources", "HealthTable", "Properties")
	if diff := cmp.Diff(granted(node{&example}), granted(table.at("ResourcePolicy"))); diff != "" || table.at("SSESpecification", "SSEEnabled").Value == "true" {
		t.Errorf("the table is under a key that cannot be shared, or its policy differs:\n%s", diff)
	}
}

// Under a key of the user's own, GetSecretValue alone is denied. Emulators do not ask.
func TestUsersSecretsCanBeDecryptedAndNoOthers(t *testing.T) {
	template := load(t)
	for role := range resources(template, "AWS::IAM::Role") {
		var read, decrypted []string
		for _, statement := range grants(t, template, role) {
			target := statement.at("Resource").Value
			if statement.at("Action").Value == "secretsmanager:GetSecretValue" && template.at("Parameters", target).Kind != 0 {
				read = append(read, target)
			}
			if strings.HasSuffix(target, ":key/*") {
				decrypted = append(decrypted, statement.at("Condition", "StringLike", "kms:EncryptionContext:SecretARN").Value)
			}
		}
		if !slices.Equal(read, decrypted) {
			t.Errorf("%s reads the secrets %q and decrypts %q", role, read, decrypted)
		}
	}
}
