package doctor

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hudi-sentinel/internal/storage"
)

// jobRole asks IAM what the Spark job's role may do, without assuming it.
type jobRole struct {
	// arn is zero if the stack does not say which role it made.
	arn arn.ARN
	iam *iam.Client

	// mu lets one question through at a time, since IAM allows few a second.
	mu sync.Mutex
	// answers holds IAM's results, by the question asked.
	answers map[string][]types.EvaluationResult
}

func newJobRole(cfg aws.Config, role string) *jobRole {
	parsed, _ := arn.Parse(role)
	return &jobRole{arn: parsed, iam: iam.NewFromConfig(cfg), answers: map[string][]types.EvaluationResult{}}
}

// objects is the ARN of a place in S3, or of a name below it.
func (r *jobRole) objects(place storage.Location, below string) string {
	return arn.ARN{Partition: r.arn.Partition, Service: "s3", Resource: path.Join(place.Bucket, place.Path, below)}.String()
}

// resource is the ARN of something in the role's account.
func (r *jobRole) resource(service, region, name string) string {
	return arn.ARN{Partition: r.arn.Partition, Service: service, Region: region, AccountID: r.arn.AccountID, Resource: name}.String()
}

func (r *jobRole) trusts(ctx context.Context, p *problems, service string) {
	if r.arn.Resource == "" {
		p.add(Unchecked, "Deploy this release's template.", "The stack does not say which role the job has.")
		return
	}
	switch out, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: aws.String(path.Base(r.arn.Resource))}); {
	case hasCode(err, "NoSuchEntity"):
		p.add(Fail, "Correct the stack's RepairJobRoleArn.", "There is no such role.")
		r.arn.Resource = ""
	case err != nil:
		p.addUnchecked("iam:GetRole", err)
	case !strings.Contains(aws.ToString(out.Role.AssumeRolePolicyDocument), service):
		p.add(Fail, "Add that service to the role's trust policy.", "It does not trust %s.", service)
	}
}

// may adds a failure unless the role's own policies allow all the actions on the resource.
func (r *jobRole) may(ctx context.Context, p *problems, remedy, resource string, actions ...string) {
	if r.arn.Resource == "" {
		return // trusts has said why
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	question := resource + " " + strings.Join(actions, " ")
	results, asked := r.answers[question]
	if !asked {
		out, err := r.iam.SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{
			PolicySourceArn: aws.String(r.arn.String()), ActionNames: actions, ResourceArns: []string{resource},
		})
		if err != nil {
			p.addUnchecked("iam:SimulatePrincipalPolicy", err)
			return
		}
		results, r.answers[question] = out.EvaluationResults, out.EvaluationResults
	}
	var denied, uncertain, keys []string
	for _, result := range results {
		switch action, open := aws.ToString(result.EvalActionName), openConditions(result); {
		case result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
		case len(open) > 0:
			uncertain, keys = append(uncertain, action), append(keys, open...)
		default:
			denied = append(denied, action)
		}
	}
	if len(denied) > 0 {
		p.add(Fail, remedy, "The job's role lacks %s on %s.", strings.Join(denied, ", "), resource)
	}
	if len(uncertain) > 0 {
		p.add(Warn, "", "Whether the job's role has %s on %s depends on %s, which is not checked.",
			strings.Join(uncertain, ", "), resource, some(slices.Compact(slices.Sorted(slices.Values(keys)))))
	}
}

// openConditions returns the condition keys that could turn a denial. IAM lists them under
// the resource when it is asked about one, and those of other services cannot matter.
func openConditions(result types.EvaluationResult) []string {
	keys := slices.Clone(result.MissingContextValues)
	for _, resource := range result.ResourceSpecificResults {
		keys = append(keys, resource.MissingContextValues...)
	}
	service, _, _ := strings.Cut(aws.ToString(result.EvalActionName), ":")
	return slices.DeleteFunc(keys, func(key string) bool {
		owner, _, _ := strings.Cut(strings.ToLower(key), ":")
		return owner != "aws" && owner != service
	})
}
