//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamotypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	sfntypes "github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"go.yaml.in/yaml/v3"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

// gates is a stack with a record of each kind, and a reader's credentials.
type gates struct {
	*harness.Stack
	table  string
	reader []string
	// written is when rows last landed in orders.
	written time.Time
}

// opens says for each name whether a gate must be open.
var opens = map[string]bool{
	"orders": true, "warning": true, "critical": false, "unknown": false, "expired": false, "missing": false,
}

func TestTheExampleGates(t *testing.T) {
	t.Parallel()
	needProgram(t, "aws")
	needProgram(t, "airflow")
	g := deployGates(t)

	t.Run("AWS CLI", func(t *testing.T) {
		for name, open := range opens {
			g.expect(t, name, open, exec.Command(examplePath("gate.sh"), g.table, name))
		}
		for after, open := range g.moments() {
			g.expect(t, "orders", open, exec.Command(examplePath("gate.sh"), g.table, "orders", fmt.Sprint(after.Unix())))
		}
		expectExit(t, g.asReader(exec.Command(examplePath("gate.sh"), "another-table", "orders")), 3, "AccessDenied")
	})
	t.Run("boto3", func(t *testing.T) {
		for name, open := range opens {
			g.expect(t, name, open, exec.Command("python", examplePath("hudi_gate.py"), g.table, name))
		}
		for after, open := range g.moments() {
			g.expect(t, "orders", open, exec.Command("python", examplePath("hudi_gate.py"), g.table, "orders", after.Format(time.RFC3339)))
		}
		for partition, open := range map[string]bool{"lima": true, "paris": false} {
			g.expect(t, "orders", open, exec.Command("python", examplePath("hudi_gate.py"), g.table, "orders", "2020-01-31", partition))
		}
	})
	t.Run("the record's attributes", g.testAttributes)
	t.Run("Airflow", g.testAirflow)
	t.Run("Step Functions", g.testStepFunctions)
	t.Run("dbt", g.testDbt)
	t.Run("Kestra", g.testKestra)
}

func deployGates(t *testing.T) gates {
	s := harness.New(t)
	config := "tables:\n  - {table_name: unknown, location: " + s.Location("lake/nothing") + "}\n"
	for name, fixture := range map[string]string{"orders": "sound", "expired": "sound", "warning": "cleaner-behind", "critical": "crashed-writer"} {
		config += fmt.Sprintf("  - {table_name: %s, location: %s}\n", name, s.UploadFixture(fixture, "lake/"+name, longDead))
	}
	s.Put("sentinel.yaml", []byte(config))
	s.Deploy(harness.Parameters{"ConfigUri": s.Location("sentinel.yaml")}).RunSchedule(report.DepthFull)
	for name, status := range map[string]report.Status{
		"expired": report.StatusHealthy, "warning": report.StatusCleanOverdue,
		"critical": report.StatusAbandonedWrite, "unknown": report.StatusUnknown,
	} {
		s.AwaitStatus(name, status)
	}

	table := s.Outputs["HealthTableName"]
	_, err := dynamodb.NewFromConfig(s.Config).UpdateItem(t.Context(), &dynamodb.UpdateItemInput{
		TableName:        &table,
		Key:              map[string]dynamotypes.AttributeValue{"pk": &dynamotypes.AttributeValueMemberS{Value: "hudi_health_expired"}},
		UpdateExpression: aws.String("SET valid_until = :past"),
		ExpressionAttributeValues: map[string]dynamotypes.AttributeValue{
			":past": &dynamotypes.AttributeValueMemberN{Value: fmt.Sprint(time.Now().Add(-time.Minute).Unix())},
		},
	})
	must(t, err)

	policy := strings.NewReplacer("REGION", s.Config.Region, "ACCOUNT", harness.Account, "HEALTH_TABLE", table).
		Replace(readExample(t, "reader-policy.json"))
	reader := s.Assume(s.NewRole(policy))
	return gates{s, table, []string{
		"AWS_ACCESS_KEY_ID=" + reader.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + reader.SecretAccessKey,
		"AWS_SESSION_TOKEN=" + reader.SessionToken,
	}, s.AwaitStatus("orders", report.StatusHealthy).LastWrite.Truncate(time.Second)}
}

// moments says whether orders was written after each of two times.
func (g gates) moments() map[time.Time]bool {
	return map[time.Time]bool{g.written.Add(-time.Second): true, g.written: false}
}

func (g gates) testAttributes(t *testing.T) {
	got, err := dynamodb.NewFromConfig(g.Config).GetItem(t.Context(), &dynamodb.GetItemInput{
		TableName: &g.table, ConsistentRead: aws.Bool(true),
		Key: map[string]dynamotypes.AttributeValue{"pk": &dynamotypes.AttributeValueMemberS{Value: "hudi_health_orders"}},
	})
	must(t, err)
	var item map[string]any
	must(t, attributevalue.UnmarshalMap(got.Item, &item))
	writes, written := item["writes"].(map[string]any), float64(g.written.Unix())
	if writes["written_at"] != written || writes["partitions"].(map[string]any)["lima"] != written || writes["row_count"] != 8.0 ||
		writes["event_time"] != nil || item["full_audited_at"] == nil {
		t.Errorf("after a write at %.0f the record has %v", written, writes)
	}
}

// asReader runs a command with nothing but examples/reader-policy.json.
func (g gates) asReader(command *exec.Cmd) harness.Result {
	command.Env = append(command.Env, g.reader...)
	return g.Run(command)
}

// expect tells a shut gate from a crash, which also exits 1, by its naming the table.
func (g gates) expect(t *testing.T, name string, open bool, command *exec.Cmd) harness.Result {
	t.Helper()
	result := g.asReader(command)
	if open {
		expectExit(t, result, 0)
	} else if expectExit(t, result, 1, name); strings.Contains(result.Stderr, "Traceback") {
		t.Errorf("%s: %s", name, result.Stderr)
	}
	return result
}

// Real Airflow loads the DAG, and its sensor is poked without a scheduler.
func (g gates) testAirflow(t *testing.T) {
	const poke = `
import sys, pendulum
from airflow_dag import dag
sensor = dag.get_task("build_report").upstream_list[0]
for case in sys.argv[1:]:
    name, end = case.split("@")
    sensor.op_args, sensor.op_kwargs = [name], {}  # a sensor remembers its first context
    print(f"{case}={bool(sensor.poke({'data_interval_end': pendulum.from_timestamp(int(end))}))}".lower())
`
	command := exec.Command("python", "-c", poke)
	command.Env = []string{"PYTHONPATH=" + examplePath(""), "AIRFLOW_HOME=" + t.TempDir(), "HUDI_SENTINEL_HEALTH_TABLE=" + g.table}
	var want []string
	add := func(name string, end int64, open bool) {
		command.Args = append(command.Args, fmt.Sprintf("%s@%d", name, end))
		want = append(want, fmt.Sprintf("%s@%d=%t", name, end, open))
	}
	for name, open := range opens {
		add(name, 0, open)
	}
	for end, open := range g.moments() {
		add("orders", end.Unix(), open)
	}
	expectExit(t, g.asReader(command), 0, want...)
}

func (g gates) testStepFunctions(t *testing.T) {
	client := sfn.NewFromConfig(g.Config)
	machine := g.NewStateMachine(readExample(t, "step-functions.asl.json"))
	inputs := map[string]bool{}
	for name, open := range opens {
		inputs[fmt.Sprintf(`{"health_table":%q,"table_name":%q}`, g.table, name)] = open
	}
	for after, open := range g.moments() {
		inputs[fmt.Sprintf(`{"health_table":%q,"table_name":"orders","written_after":%d}`, g.table, after.Unix())] = open
	}
	for input, open := range inputs {
		started, err := client.StartExecution(t.Context(), &sfn.StartExecutionInput{StateMachineArn: &machine, Input: &input})
		must(t, err)
		var ended *sfn.DescribeExecutionOutput
		harness.Eventually(t, "the gate", func() bool {
			if ended, err = client.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: started.ExecutionArn}); err != nil {
				t.Fatal(err)
			}
			return ended.Status != sfntypes.ExecutionStatusRunning
		})
		if failure := aws.ToString(ended.Error); open && ended.Status != sfntypes.ExecutionStatusSucceeded || !open && failure != "GateShut" {
			t.Errorf("%s: %s %s %s", input, ended.Status, failure, aws.ToString(ended.Cause))
		}
	}
}

// A script that prints its arguments stands in for dbt.
func (g gates) testDbt(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "dbt"), []byte("#!/bin/sh\necho dbt \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, open := range opens {
		open = open || name == "critical" // readers ignore its dead write
		command := exec.Command("sh", "-c", `PATH=$PWD:$PATH exec "$@"`, "sh", examplePath("dbt.sh"), g.table, "lake", name)
		command.Dir = dir
		result := g.expect(t, name, open, command)
		if built := strings.Contains(result.Stdout, "dbt build --select source:lake."+name+"+"); built != open {
			t.Errorf("%s: dbt ran: %t", name, built)
		}
	}
	for after, open := range g.moments() {
		command := exec.Command("sh", "-c", `PATH=$PWD:$PATH exec "$@"`, "sh", examplePath("dbt.sh"), g.table, "lake", "orders", "--written-after", fmt.Sprint(after.Unix()))
		command.Dir = dir
		g.expect(t, "orders", open, command)
	}
}

// Kestra needs Docker, so this runs the gate task's command as its shell would.
func (g gates) testKestra(t *testing.T) {
	var flow struct{ Tasks []struct{ Commands []string } }
	if err := yaml.Unmarshal([]byte(readExample(t, "kestra.yaml")), &flow); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"orders", "expired", "missing"} {
		command := exec.Command("sh", "-c", strings.ReplaceAll(flow.Tasks[0].Commands[0], "orders", name))
		command.Dir, command.Env = examplePath(""), []string{"HEALTH_TABLE=" + g.table, "WRITTEN_AFTER=0"}
		g.expect(t, name, opens[name], command)
	}
}

func readExample(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(examplePath(name))
	must(t, err)
	return string(content)
}
