package harness

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// Parameters are values for the template's parameters.
type Parameters map[string]string

// localPath matches the properties whose files `sam deploy` uploads.
var localPath = regexp.MustCompile(`(?m)^( +(CodeUri|DefinitionUri): )(.+)$`)

var packaged = struct {
	sync.Mutex
	urls map[string]string // by account
}{urls: map[string]string{}}

// Deploy creates the stack and subscribes to its topic. Scope defaults to
// BUCKET/lake, and events gather for one second only.
func (s *Stack) Deploy(parameters Parameters) *Stack {
	s.t.Helper()
	s.check(s.TryDeploy(parameters))
	return s
}

// TryDeploy is Deploy for parameters that the template may refuse.
func (s *Stack) TryDeploy(parameters Parameters) error {
	s.t.Helper()
	values := Parameters{"Scope": s.Bucket + "/lake", "EventBatchSeconds": "1"}
	if runtime.GOARCH == "amd64" {
		values["Architecture"] = "x86_64"
	}
	maps.Copy(values, parameters)
	input := &cloudformation.CreateStackInput{
		StackName:    &s.Name,
		TemplateURL:  aws.String(s.templateURL()),
		Capabilities: []types.Capability{types.CapabilityCapabilityIam, types.CapabilityCapabilityAutoExpand},
	}
	for key, value := range values {
		input.Parameters = append(input.Parameters, types.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	client := cloudformation.NewFromConfig(s.Config)
	if _, err := client.CreateStack(s.t.Context(), input); err != nil {
		return err
	}
	s.t.Cleanup(s.tearDown)

	var stack types.Stack
	Eventually(s.t, "the stack", func() bool {
		described, err := client.DescribeStacks(s.t.Context(), &cloudformation.DescribeStacksInput{StackName: &s.Name})
		s.check(err)
		stack = described.Stacks[0]
		return !strings.HasSuffix(string(stack.StackStatus), "IN_PROGRESS")
	})
	if stack.StackStatus != types.StackStatusCreateComplete {
		return fmt.Errorf("the stack is %s: %s", stack.StackStatus, s.failures())
	}
	s.Outputs = map[string]string{}
	for _, output := range stack.Outputs {
		s.Outputs[*output.OutputKey] = aws.ToString(output.OutputValue)
	}
	s.subscribe("TopicArn")
	return nil
}

// Resource returns the physical id of one of the stack's resources.
func (s *Stack) Resource(logicalID string) string {
	s.t.Helper()
	described, err := cloudformation.NewFromConfig(s.Config).DescribeStackResource(s.t.Context(),
		&cloudformation.DescribeStackResourceInput{StackName: &s.Name, LogicalResourceId: &logicalID})
	s.check(err)
	return *described.StackResourceDetail.PhysicalResourceId
}

// templateURL uploads the template and its files once. Only their paths change.
func (s *Stack) templateURL() string {
	s.t.Helper()
	packaged.Lock()
	defer packaged.Unlock()
	if url := packaged.urls[s.account]; url != "" {
		return url
	}
	bucket := s.NewBucket()
	template, err := os.ReadFile(filepath.Join(Root(), "template.yaml"))
	s.check(err)
	template = localPath.ReplaceAllFunc(template, func(line []byte) []byte {
		match := localPath.FindStringSubmatch(string(line))
		lead, property, file := match[1], match[2], match[3]
		var content []byte
		if property == "CodeUri" {
			content, err = functionZip(s.Binary(path.Base(file)))
		} else {
			content, err = os.ReadFile(filepath.Join(Root(), file))
		}
		s.check(err)
		s.In(bucket).Put(file, content)
		return []byte(lead + s.In(bucket).Location(file))
	})
	s.In(bucket).Put("template.yaml", template)
	packaged.urls[s.account] = s.Endpoint + "/" + bucket + "/template.yaml"
	return packaged.urls[s.account]
}

func (s *Stack) failures() string {
	events, err := cloudformation.NewFromConfig(s.Config).DescribeStackEvents(s.t.Context(),
		&cloudformation.DescribeStackEventsInput{StackName: &s.Name})
	s.check(err)
	var reasons []string
	for _, event := range events.StackEvents {
		if strings.HasSuffix(string(event.ResourceStatus), "FAILED") {
			reasons = append(reasons, *event.LogicalResourceId+": "+aws.ToString(event.ResourceStatusReason))
		}
	}
	return strings.Join(reasons, "; ")
}
