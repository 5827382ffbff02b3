package cloud

import "testing"

func TestExecutionARN(t *testing.T) {
	const prefix = "arn:aws-cn:states:cn-north-1:123456789012:"
	for machine, want := range map[string]string{
		prefix + "stateMachine:mine":      prefix + "execution:mine:one",
		prefix + "stateMachine:mine:live": prefix + "execution:mine:one",
		prefix + "activity:mine":          "",
		"mine":                            "",
	} {
		if got, err := executionARN(machine, "one"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v", machine, got, err)
		}
	}
}
