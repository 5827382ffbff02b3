package doctor

import (
	"context"
	"path"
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
	// denied holds the actions that are not allowed, by the question asked.
	denied map[string][]string
}

func newJobRole(cfg aws.Config, role string) *jobRole {
	parsed, _ := arn.Parse(role)
	return &jobRole{arn: parsed, iam: iam.NewFromConfig(cfg), denied: map[string][]string{}}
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
	denied, asked := r.denied[question]
	if !asked {
		out, err := r.iam.SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{
			PolicySourceArn: aws.String(r.arn.String()), ActionNames: actions, ResourceArns: []string{resource},
		})
		if err != nil {
			p.addUnchecked("iam:SimulatePrincipalPolicy", err)
			return
		}
		for _, result := range out.EvaluationResults {
			action := aws.ToString(result.EvalActionName)
			switch {
			case result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
			case len(result.MissingContextValues) > 0:
				p.add(Warn, "", "Whether the job's role has %s on %s depends on %s, which is not checked.", action, resource, some(result.MissingContextValues))
				return
			default:
				denied = append(denied, action)
			}
		}
		r.denied[question] = denied
	}
	if len(denied) > 0 {
		p.add(Fail, remedy, "The job's role lacks %s on %s.", strings.Join(denied, ", "), resource)
	}
}
