package harness

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// tearDown shows a failed test what the functions logged, and deletes the stack
// so that its pollers and schedules stop.
func (s *Stack) tearDown() {
	if s.t.Failed() && s.Outputs != nil {
		for _, function := range []string{"audit", "repair"} {
			for _, line := range s.Logs(function) {
				s.t.Logf("%s: %.600s", function, line)
			}
		}
	}
	s.DeleteStack()
}

// DeleteStack starts the stack's deletion.
func (s *Stack) DeleteStack() {
	_, err := cloudformation.NewFromConfig(s.Config).DeleteStack(context.Background(),
		&cloudformation.DeleteStackInput{StackName: &s.Name})
	s.check(err)
}
