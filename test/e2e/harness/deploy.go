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
	return s.create(s.templateURL(), parameters)
}

// DeployFrom is Deploy for the template and state machine in another folder. The functions are today's.
func (s *Stack) DeployFrom(dir string, parameters Parameters) *Stack {
	s.t.Helper()
	s.check(s.create(s.upload(dir), parameters))
	return s
}

// Update moves the stack to today's template. As with sam deploy, the other parameters keep their values.
func (s *Stack) Update(changes Parameters) {
	s.t.Helper()
	input := &cloudformation.UpdateStackInput{StackName: &s.Name, TemplateURL: aws.String(s.templateURL()), Capabilities: capabilities, Parameters: changes.list()}
	for _, parameter := range s.describe().Parameters {
		if _, changed := changes[*parameter.ParameterKey]; !changed {
			input.Parameters = append(input.Parameters, types.Parameter{ParameterKey: parameter.ParameterKey, UsePreviousValue: aws.Bool(true)})
		}
	}
	_, err := cloudformation.NewFromConfig(s.Config).UpdateStack(s.t.Context(), input)
	s.check(err)
	s.check(s.await(types.StackStatusUpdateComplete))
}

// Adopt takes over the stack of this name that another tool has made.
func (s *Stack) Adopt() {
	s.t.Helper()
	s.check(s.await(types.StackStatusCreateComplete))
	s.subscribe("TopicArn")
}

var capabilities = []types.Capability{types.CapabilityCapabilityIam, types.CapabilityCapabilityAutoExpand}

func (p Parameters) list() (list []types.Parameter) {
	for key, value := range p {
		list = append(list, types.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	return list
}

func (s *Stack) create(templateURL string, parameters Parameters) error {
	s.t.Helper()
	values := Parameters{"Scope": s.Bucket + "/lake", "EventBatchSeconds": "1"}
	if runtime.GOARCH == "amd64" {
		values["Architecture"] = "x86_64"
	}
	maps.Copy(values, parameters)
	input := &cloudformation.CreateStackInput{StackName: &s.Name, TemplateURL: &templateURL, Capabilities: capabilities, Parameters: values.list()}
	if _, err := cloudformation.NewFromConfig(s.Config).CreateStack(s.t.Context(), input); err != nil {
		return err
	}
	s.t.Cleanup(s.tearDown)
	if err := s.await(types.StackStatusCreateComplete); err != nil {
		return err
	}
	s.subscribe("TopicArn")
	return nil
}

func (s *Stack) describe() types.Stack {
	s.t.Helper()
	described, err := cloudformation.NewFromConfig(s.Config).DescribeStacks(s.t.Context(), &cloudformation.DescribeStacksInput{StackName: &s.Name})
	s.check(err)
	return described.Stacks[0]
}

// await waits until the stack is at rest, and reads its outputs.
func (s *Stack) await(want types.StackStatus) error {
	s.t.Helper()
	var stack types.Stack
	Eventually(s.t, "the stack", func() bool {
		stack = s.describe()
		return !strings.HasSuffix(string(stack.StackStatus), "IN_PROGRESS")
	})
	if stack.StackStatus != want {
		return fmt.Errorf("the stack is %s: %s", stack.StackStatus, s.failures())
	}
	s.Outputs = map[string]string{}
	for _, output := range stack.Outputs {
		s.Outputs[*output.OutputKey] = aws.ToString(output.OutputValue)
	}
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

// templateURL uploads today's template once.
func (s *Stack) templateURL() string {
	s.t.Helper()
	packaged.Lock()
	defer packaged.Unlock()
	if packaged.urls[s.account] == "" {
		packaged.urls[s.account] = s.upload(Root())
	}
	return packaged.urls[s.account]
}

// upload returns the URL of a folder's template, in which only the paths of its files have changed.
func (s *Stack) upload(dir string) string {
	s.t.Helper()
	bucket := s.NewBucket()
	template, err := os.ReadFile(filepath.Join(dir, "template.yaml"))
	s.check(err)
	template = localPath.ReplaceAllFunc(template, func(line []byte) []byte {
		match := localPath.FindStringSubmatch(string(line))
		lead, property, file := match[1], match[2], match[3]
		var content []byte
		if property == "CodeUri" {
			content, err = functionZip(s.Binary(path.Base(file)))
		} else {
			content, err = os.ReadFile(filepath.Join(dir, file))
		}
		s.check(err)
		s.In(bucket).Put(file, content)
		return []byte(lead + s.In(bucket).Location(file))
	})
	s.In(bucket).Put("template.yaml", template)
	return s.Endpoint + "/" + bucket + "/template.yaml"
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
