package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emrserverless"
	"github.com/aws/aws-sdk-go-v2/service/emrserverless/types"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/repair/spark"
	"hudi-sentinel/internal/stack"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/statemachine"
)

// Engine is where a stack runs its repair job.
type Engine struct {
	release spark.Release
	role    *jobRole
	scope   fleet.Scope
	region  string
	inVPC   bool
	// faults are the engine's own checks that did not pass, which hold for every table.
	faults []Check
}

// Engine checks the stack's engine, its script and its role. It returns no Engine if the stack has none.
func (d Deployment) Engine(ctx context.Context, open lake.Opener) (*Engine, []Check) {
	given := d.Stack.Parameters
	kind := given["RepairEngine"]
	if kind != config.EngineGlue && kind != config.EngineEMRServerless {
		return nil, []Check{Check{Name: "repair-engine", Subject: d.Stack.Name}.is(Warn, "Set the stack's RepairEngine to have it run them.",
			"The stack has no engine, so it announces each repair for a person to run.")}
	}
	e := &Engine{scope: d.Settings.Scope, region: d.AWS.Region, role: newJobRole(d.AWS, cmp.Or(given["RepairJobRoleArn"], d.Stack.Outputs[stack.JobRole]))}
	engine := &problems{Check{Name: "repair-engine", Subject: "Glue " + given["GlueVersion"]}}
	role := &problems{Check{Name: "repair-role", Subject: cmp.Or(e.role.arn.Resource, d.Stack.Name)}}
	e.role.trusts(ctx, role, kind+".amazonaws.com")
	if kind == config.EngineGlue {
		e.release = spark.OnGlue(given["GlueVersion"])
	} else {
		id := given["EmrApplicationId"]
		engine.Subject = "EMR Serverless " + id
		switch out, err := emrserverless.NewFromConfig(d.AWS).GetApplication(ctx, &emrserverless.GetApplicationInput{ApplicationId: &id}); {
		case hasCode(err, "ResourceNotFoundException"):
			engine.add(Fail, "Correct the stack's EmrApplicationId.", "There is no such application in %s.", e.region)
		case err != nil:
			engine.addUnchecked("emr-serverless:GetApplication", err)
		default:
			e.checkApplication(engine, out.Application)
			e.checkLogging(ctx, role, id, out.Application.MonitoringConfiguration)
		}
	}
	switch {
	case e.release.Known() && len(e.release.Writes) == 0:
		engine.add(Fail, "Use Glue 5.0 or EMR 7.3, or a later one.", "It has Hudi %s, and the job needs 0.15 or later.", e.release.Name)
	case !e.release.Known() && engine.Result == "":
		engine.add(Unchecked, "Look up its Hudi release in AWS's release notes.", "This release of hudi-sentinel does not know which Hudi it has.")
	}
	script, _ := storage.ParseLocation(given["RepairScriptUri"]) // the template has checked it
	e.role.may(ctx, role, "Allow it to read the script.", e.role.objects(script, ""), "s3:GetObject")
	checks := []Check{
		engine.orPass("It has Hudi %s.", e.release.Name), checkScript(ctx, open, script), role.orPass("The engine can assume it, and it can read the script."),
	}
	e.faults = slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Result == Pass || c.Result == Warn })
	return e, checks
}

func (e *Engine) checkApplication(p *problems, app *types.Application) {
	const remedy = "Give the stack a plain Spark application as EmrApplicationId."
	e.release = spark.OnEMR(aws.ToString(app.ReleaseLabel))
	e.inVPC = app.NetworkConfiguration != nil && len(app.NetworkConfiguration.SubnetIds) > 0
	if !strings.EqualFold(aws.ToString(app.Type), "spark") {
		p.add(Fail, remedy, "Its type is %s.", aws.ToString(app.Type))
	}
	manual := app.AutoStartConfiguration != nil && !aws.ToBool(app.AutoStartConfiguration.Enabled)
	if app.State == types.ApplicationStateTerminated || manual && app.State != types.ApplicationStateStarted {
		p.add(Fail, "Let the application start by itself.", "It is %s, and a job would not start it.", app.State)
	}
	if slices.ContainsFunc(app.RuntimeConfiguration, func(c types.Configuration) bool {
		return strings.EqualFold(c.Properties["spark.emr-serverless.lakeformation.enabled"], "true")
	}) {
		p.add(Fail, remedy, "Lake Formation's fine-grained access is on, which forbids the jars and the RDDs that Hudi's client needs.")
	}
}

// checkLogging matters because an application's logging applies to every job, and a job that cannot log fails.
func (e *Engine) checkLogging(ctx context.Context, p *problems, application string, logging *types.MonitoringConfiguration) {
	if logging == nil {
		return
	}
	remedy := func(resource string) string {
		return "The application's logs need it: add " + resource + " to the stack's EmrLogArns, or grant it to your own role."
	}
	encrypts := func(key *string) {
		if key != nil {
			e.role.may(ctx, p, remedy(*key), *key, "kms:GenerateDataKey", "kms:Decrypt")
		}
	}
	log := "/applications/" + application + "/jobs/job/SPARK_DRIVER"
	if managed := logging.ManagedPersistenceMonitoringConfiguration; managed != nil && (managed.Enabled == nil || *managed.Enabled) {
		encrypts(managed.EncryptionKeyArn)
	}
	if s3 := logging.S3MonitoringConfiguration; s3 != nil {
		if place, err := storage.ParseLocation(aws.ToString(s3.LogUri)); err == nil && place.IsS3() {
			e.role.may(ctx, p, remedy(e.role.objects(place, "*")), e.role.objects(place, log), "s3:PutObject")
			encrypts(s3.EncryptionKeyArn)
		}
	}
	if watch := logging.CloudWatchLoggingConfiguration; watch != nil && aws.ToBool(watch.Enabled) {
		group := e.role.resource("logs", e.region, "log-group:"+cmp.Or(aws.ToString(watch.LogGroupName), "/aws/emr-serverless"))
		grant, stream := remedy(group+":*"), group+":log-stream:"
		e.role.may(ctx, p, grant, e.role.resource("logs", e.region, "log-group::log-stream:"), "logs:DescribeLogGroups")
		e.role.may(ctx, p, grant, stream, "logs:DescribeLogStreams")
		e.role.may(ctx, p, grant, stream+aws.ToString(watch.LogStreamNamePrefix)+log, "logs:CreateLogStream", "logs:PutLogEvents")
		if watch.EncryptionKeyArn != nil {
			e.role.may(ctx, p, grant, stream, "logs:AssociateKmsKey")
		}
	}
}

var scriptVersion = regexp.MustCompile(`(?m)^VERSION = (\d+)`)

// versionOf is 1 for the first release of the job, which names none.
func versionOf(script []byte) int {
	if match := scriptVersion.FindSubmatch(script); match != nil {
		version, _ := strconv.Atoi(string(match[1])) // too many digits give the largest number
		return version
	}
	return 1
}

func checkScript(ctx context.Context, open lake.Opener, script storage.Location) Check {
	check := Check{Name: "repair-script", Subject: script.String()}
	remedy := "Copy this release's statemachine/hudi_repair.py there."
	store, err := open(ctx, config.Settings{Location: storage.Location{Scheme: script.Scheme, Bucket: script.Bucket}})
	var copied []byte
	if err == nil {
		copied, err = storage.ReadAll(ctx, store, script.Path, 16<<20)
	}
	// A copy that was saved on Windows is the same program.
	plain := func(text []byte) []byte {
		return bytes.TrimSpace(bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), []byte("\r\n"), []byte("\n")))
	}
	switch theirs, ours := versionOf(copied), versionOf(statemachine.Job); {
	case errors.Is(err, storage.ErrNotFound), errors.Is(err, storage.ErrNoBucket):
		return check.is(Fail, remedy, "It does not exist.")
	case err != nil:
		return check.unchecked("s3:GetObject on the script", err)
	case bytes.Equal(plain(copied), plain(statemachine.Job)):
		return check.pass("It is this release's job, of version %d.", ours)
	case !bytes.Contains(copied, []byte("--table-path")):
		return check.is(Fail, remedy, "It is not the repair job.")
	case theirs < ours:
		return check.is(Fail, remedy, "It is version %d of the job, and this release needs version %d.", theirs, ours)
	default:
		return check.is(Warn, "Unless you changed it on purpose, copy the job of the stack's release there.", "It has version %d, and differs from this release's job.", theirs)
	}
}

// checkTable adds what would stop the engine on one table. It returns false if the table is repaired by hand.
func (e *Engine) checkTable(ctx context.Context, p *problems, t patient) bool {
	switch {
	case e.scope.Check(t.Location) != nil:
		p.add(Fail, "Add it to the stack's Scope, or repair it with --spark-submit.", "It is outside the stack's scope.")
		return false
	case t.EndpointURL != "" || t.CredentialsSecretARN != "":
		p.add(Warn, "", "It has its own endpoint or credentials, so the stack announces each repair for a person to run.")
		return false
	}
	for _, fault := range e.faults {
		p.add(fault.Result, "", "See the check %s.", fault.Name)
	}
	const nearest = "Choose the engine's release that is nearest to the writer's."
	if why := e.release.Against(t.properties.Version); why != "" && len(e.release.Writes) > 0 {
		p.add(Fail, nearest, "%s", why)
	}
	modern, madeByModern := slices.Contains(e.release.Writes, hudi.Version1x), t.properties.Get("hoodie.record.merge.strategy.id")+t.properties.Get("hoodie.table.initial.version") != ""
	if len(e.release.Writes) > 0 && t.properties.Type == hudi.MergeOnRead && t.properties.Version < hudi.Version1x && modern != madeByModern {
		p.add(map[bool]Result{true: Fail, false: Warn}[t.TriggerServiceFlow], nearest,
			"Hudi %s may merge its logs differently from the release that made it, so it runs no compaction or clustering there.", e.release.Name)
	}
	switch {
	case t.locks("Zookeeper", "HiveMetastore") && !e.inVPC:
		p.add(Fail, "Use an EMR Serverless application in the writers' VPC.", "The engine has no VPC connection, so it cannot reach the table's lock.")
	case t.locks("StorageBased") && len(e.release.Writes) > 0 && !modern:
		p.add(Fail, nearest, "Hudi %s has no storage-based lock.", e.release.Name)
	case t.locks("DynamoDB") && t.HoodieProperties[lockSettings+"dynamodb.table"] != "":
		table := e.role.resource("dynamodb", cmp.Or(t.HoodieProperties[lockSettings+"dynamodb.region"], e.region), "table/"+t.HoodieProperties[lockSettings+"dynamodb.table"])
		e.role.may(ctx, p, "Add "+table+" to the stack's WriterLockTableArns, or grant it to your own role.", table, "dynamodb:DescribeTable", "dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem")
	}
	const grant = "Allow the job's role to list, get, put and delete in the table."
	e.role.may(ctx, p, grant, e.role.objects(storage.Location{Bucket: t.Location.Bucket}, ""), "s3:ListBucket")
	e.role.may(ctx, p, grant, e.role.objects(t.Location, hudi.PropertiesKey), "s3:GetObject", "s3:PutObject", "s3:DeleteObject")
	if t.RoleARN != "" {
		p.add(Warn, "Admit "+e.role.arn.String()+" in the bucket's policy.", "The job does not assume role_arn, and the other account's policy is not checked.")
	}
	return true
}
