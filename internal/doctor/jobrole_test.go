package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"hudi-sentinel/internal/awstest"
)

// The emulator names no missing condition keys, so these answers follow IAM's API reference.
func TestADenialThatAConditionCouldTurn(t *testing.T) {
	answer := func(action, decision, missing string) string {
		if missing != "" {
			missing = "<member>" + missing + "</member>"
		}
		return fmt.Sprintf(`<member><EvalActionName>%s</EvalActionName><EvalDecision>%s</EvalDecision>
			<ResourceSpecificResults><member><MissingContextValues>%s</MissingContextValues></member></ResourceSpecificResults></member>`, action, decision, missing)
	}
	for name, c := range map[string]struct {
		answers string
		want    Result
		says    string
	}{
		"allowed":                     {answer("s3:GetObject", "allowed", "aws:SourceVpce"), Pass, ""},
		"denied":                      {answer("s3:GetObject", "implicitDeny", ""), Fail, "lacks s3:GetObject"},
		"only from the VPC":           {answer("s3:GetObject", "implicitDeny", "aws:SourceVpce"), Warn, "depends on aws:SourceVpce"},
		"only under a prefix":         {answer("s3:ListBucket", "implicitDeny", "s3:prefix"), Warn, "depends on s3:prefix"},
		"another service's condition": {answer("s3:GetObject", "implicitDeny", "kms:ViaService"), Fail, "lacks s3:GetObject"},
		"a doubt, and then a denial":  {answer("s3:GetObject", "implicitDeny", "aws:SourceVpce") + answer("s3:PutObject", "explicitDeny", ""), Fail, "lacks s3:PutObject"},
	} {
		asked := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked++
			_, _ = fmt.Fprintf(w, "<SimulatePrincipalPolicyResponse><SimulatePrincipalPolicyResult><EvaluationResults>%s</EvaluationResults></SimulatePrincipalPolicyResult></SimulatePrincipalPolicyResponse>", c.answers)
		}))
		role := newJobRole(awstest.Config(t, server.URL), "arn:aws:iam::000000000000:role/job")
		for range 2 {
			var p problems
			if role.may(t.Context(), &p, "", "arn:aws:s3:::lake", "s3:GetObject"); p.orPass("").Result != c.want || !strings.Contains(p.Detail, c.says) {
				t.Errorf("%s: got %+v, want %s with %q", name, p, c.want, c.says)
			}
		}
		if server.Close(); asked != 1 {
			t.Errorf("%s: IAM was asked %d times", name, asked)
		}
	}
}
