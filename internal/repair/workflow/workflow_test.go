package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/repairtest"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/storage"
)

// flow is a deployed workflow whose steps a test calls in the state machine's
// place. test/e2e runs the state machine itself.
type flow struct {
	*repairtest.Scene
	workflow  *Workflow
	messages  []alert.Message
	mute      error
	refreshes int
}

func (f *flow) Publish(_ context.Context, m alert.Message) error {
	if f.mute == nil {
		f.messages = append(f.messages, m)
	}
	return f.mute
}

func newFlow(t *testing.T, fixture string) *flow {
	f := &flow{Scene: repairtest.NewScene(t, fixture)}
	announcer := dispatch.Announcer{Publisher: f, Stack: "prod", Region: "eu-west-1"}
	f.workflow = &Workflow{
		Records: dispatch.Records{Items: kvtest.NewMemory(), Announce: announcer.Outcome},
		Settings: func(_ context.Context, location storage.Location) (config.Settings, bool, error) {
			settings := f.Settings
			settings.Location = location
			return settings, location.Bucket == "lake", nil
		},
		Open:            func(context.Context, config.Settings) (storage.Store, error) { return f.Memory, nil },
		Ask:             announcer.Request,
		Refresh:         func(context.Context, storage.Location) error { f.refreshes++; return nil },
		Engine:          config.EngineGlue,
		MaxConcurrent:   2,
		ApprovalTimeout: 24 * time.Hour,
		Now:             func() time.Time { return f.Now },
		Log:             slog.New(slog.DiscardHandler),
	}
	return f
}

type execution struct {
	*flow
	call Call
}

func (f *flow) start(name string, input any) *execution {
	plan, _ := json.Marshal(input)
	return &execution{f, Call{Execution: name, Token: "token-of-" + name, State: state{Plan: plan}}}
}

// step passes the call and its answer through JSON, as Step Functions does.
func (e *execution) step(name string, answer any) error {
	e.call.Step = name
	var call Call
	data, _ := json.Marshal(e.call)
	if err := json.Unmarshal(data, &call); err != nil {
		return err
	}
	result, err := e.workflow.Handle(e.T.Context(), call)
	if err != nil {
		return err
	}
	data, _ = json.Marshal(result)
	return json.Unmarshal(data, answer)
}

func (e *execution) guard(want string) *execution {
	e.T.Helper()
	var next guarded
	if err := e.step("guard", &next); err != nil || next.Next != want {
		e.T.Fatalf("the guard said %q (%+v, %v), want %q", next.Next, next.Outcome, err, want)
	}
	e.call.State.Guard = next
	if want == nextApprove {
		if err := e.step("ask", new(any)); err != nil {
			e.T.Fatal(err)
		}
	}
	return e
}

func (e *execution) finish(want repair.Result, refusal string) repair.Outcome {
	e.T.Helper()
	var o repair.Outcome
	if err := e.step("finish", &o); err != nil || o.Result != want || o.Refusal != refusal {
		e.T.Fatalf("got %+v and %v, want %s %s", o, err, want, refusal)
	}
	return o
}

func (e *execution) Resume(_ context.Context, token string, decision dispatch.Decision) error {
	if token != e.call.Token || e.call.State.Decision != nil {
		return dispatch.ErrAnswered
	}
	e.call.State.Decision = &decision
	return nil
}

func (e *execution) answer(decision dispatch.Decision) error {
	_, err := dispatch.Answer(e.T.Context(), e.workflow.Items, e, e.call.Execution, decision, e.Now)
	return err
}

func (e *execution) approve(named ...string) *execution {
	e.T.Helper()
	if err := e.answer(dispatch.Decision{Approved: true, Named: named}); err != nil {
		e.T.Fatal(err)
	}
	return e
}

func (f *flow) lastText() string { return strings.Join(f.messages[len(f.messages)-1].Text, "\n") }

func TestARollbackFromGuardToAnnouncement(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.Settings.Owner, f.Settings.HoodieProperties = "payments", map[string]string{"hoodie.write.lock.provider": "Theirs"}
	e := f.start("one", map[string]any{
		"storage_bucket": "lake", "table_prefix": "orders/", "target_instants": []string{f.Failed, repairtest.WriteA},
		"writer_timezone": "Asia/Tokyo", "inflight_timeout_hours": 0, "hoodie_properties": map[string]string{"a": "b"},
	}).guard(config.EngineGlue)

	want := []string{
		"--deadline", strconv.FormatInt(f.Now.Add(dispatch.JobDeadline).Unix(), 10),
		"--hoodie-properties", `{"hoodie.write.lock.provider":"Theirs"}`,
		"--instants", f.Failed, "--min-idle-seconds", "14400", "--on-engine", "true", "--operation", "rollback",
		"--table-path", "s3://lake/orders", "--writer-timezone", "UTC",
	}
	if got := e.call.State.Guard.GlueArguments.List(); !slices.Equal(got, want) {
		t.Errorf("the job got %q, want %q", got, want)
	}

	f.Replay(repair.Rollback)
	f.mute = errors.New("throttled")
	if err := e.step("finish", new(any)); !errors.Is(err, f.mute) {
		t.Fatalf("a lost announcement gave %v", err)
	}
	f.mute = nil
	e.finish(repair.Repaired, "")
	o := e.finish(repair.Repaired, "")
	stored, err := f.workflow.Outcomes(t.Context(), "s3://lake/orders")
	if err != nil || len(stored) != 1 || len(f.messages) != 1 || f.refreshes == 0 || !slices.Equal(o.Skipped, []string{repairtest.WriteA}) {
		t.Fatalf("stored %+v (%v), %d messages, %d refreshes", stored, err, len(f.messages), f.refreshes)
	}
	if m := f.messages[0]; m.Transition != "repair-repaired" || !slices.Equal(m.Owners, []string{"payments"}) {
		t.Errorf("announced %+v", m)
	}
}

func TestABrokenConfigStartsNoJobAndStillVerifiesOne(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	input := map[string]any{"storage_bucket": "lake", "table_prefix": "orders/", "target_instants": []string{f.Failed}}
	f.Settings.LastGood = true
	f.start("refused", input).guard(nextFinish).finish(repair.Refused, repair.RuleNotOptedIn)

	f.Settings.LastGood = false
	running := f.start("running", input).guard(config.EngineGlue)
	f.Settings.LastGood = true
	f.Replay(repair.Rollback)
	running.finish(repair.Repaired, "")
}

func TestInputsThatAreRefusedUnread(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.workflow.Open = func(context.Context, config.Settings) (storage.Store, error) {
		t.Error("the table was opened")
		return f.Memory, nil
	}
	for i, c := range []struct {
		input any
		rule  string
	}{
		{"orders", repair.RuleBadPlan},
		{nil, repair.RuleBadPlan},
		{map[string]any{"location": "s3://lake/orders", "target_instants": []int{1}}, repair.RuleBadPlan},
		{repair.Plan{Location: "s3://other/orders", TargetInstants: []string{f.Failed}}, repair.RuleOutOfScope},
		{repair.Plan{Location: t.TempDir(), TargetInstants: []string{f.Failed}}, repair.RuleOutOfScope},
		{repair.Plan{Location: "s3://lake/orders", Operation: repair.Clean}, repair.RuleNotOptedIn},
	} {
		f.start(strconv.Itoa(i), c.input).guard(nextFinish).finish(repair.Refused, c.rule)
	}
	if f.refreshes != 1 {
		t.Errorf("%d audits were queued, want one for the table in scope", f.refreshes)
	}
}

func TestWhoNeedsApproval(t *testing.T) {
	silent := func(f *flow) { f.Delete(hudi.HeartbeatDir + f.Failed) }
	policy := func(value string) func(*flow) { return func(f *flow) { f.Settings.RollbackApproval = value } }
	never := policy(config.ApprovalNever)
	for name, c := range map[string]struct {
		fixture string
		op      repair.Operation
		stage   []func(*flow)
		want    string
	}{
		"proven dead":             {"crashed-writer", repair.Rollback, nil, config.EngineGlue},
		"no heartbeat":            {"crashed-writer", repair.Rollback, []func(*flow){silent}, nextApprove},
		"always":                  {"crashed-writer", repair.Rollback, []func(*flow){policy(config.ApprovalAlways)}, nextApprove},
		"never":                   {"crashed-writer", repair.Rollback, []func(*flow){silent, never}, config.EngineGlue},
		"never, but undecided":    {"crashed-writer", repair.Rollback, []func(*flow){(*flow).Flink, never}, nextApprove},
		"never, but not opted in": {"crashed-writer", repair.Rollback, []func(*flow){never, func(f *flow) { f.Settings.TriggerRollbackFlow = false }}, nextApprove},
		"never, but a rebuild":    {"sound", repair.RebuildMetadata, []func(*flow){never}, nextApprove},
		"a clean":                 {"cleaner-behind", repair.Clean, []func(*flow){func(f *flow) { f.Settings.TriggerCleanFlow = true }}, config.EngineGlue},
		"a clean, not opted in":   {"cleaner-behind", repair.Clean, nil, nextApprove},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t, c.fixture)
			f.Settings.RetainCommits = 2
			for _, stage := range c.stage {
				stage(f)
			}
			plan := repair.Plan{Operation: c.op, Location: "s3://lake/orders", RequestedBy: "someone"}
			if c.op == repair.Rollback {
				plan.TargetInstants, plan.NamedInstants = []string{f.Failed}, []string{f.Failed}
			}
			f.start("one", plan).guard(c.want)
		})
	}
}

func awaitingApproval(t *testing.T) *execution {
	f := newFlow(t, "crashed-writer")
	f.Settings.RollbackApproval = config.ApprovalAlways
	return f.start("one", repairtest.RollbackOf(f.Failed)).guard(nextApprove)
}

func TestTheRequestCarriesCommandsAndNoToken(t *testing.T) {
	e := awaitingApproval(t)
	for _, verb := range []string{"approve", "reject"} {
		if command := "`hudi-sentinel " + verb + " one --stack prod --stack-region eu-west-1`"; !strings.Contains(e.lastText(), command) {
			t.Errorf("%s is not in:\n%s", command, e.lastText())
		}
	}
	if whole, _ := json.Marshal(e.messages); strings.Contains(string(whole), e.call.Token) {
		t.Error("the task token was announced")
	}
}

func TestTheGuardRunsAgainAfterAnApproval(t *testing.T) {
	awaitingApproval(t).approve().guard(config.EngineGlue)

	for _, meanwhile := range []func(*repairtest.Scene){(*repairtest.Scene).Heartbeat, (*repairtest.Scene).Complete, (*repairtest.Scene).Flink} {
		e := awaitingApproval(t)
		meanwhile(e.Scene)
		e.approve().guard(nextFinish).finish(repair.Refused, repair.RuleNotSafe)
	}
}

func TestAnApprovalCoversOnlyTheWritesThatItShowed(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.Settings.RollbackApproval, f.Settings.HoodieProperties = config.ApprovalAlways, map[string]string{"hoodie.write.lock.provider": "Theirs"}
	later := f.Now.UTC().Format("20060102150405000")
	f.Put(repairtest.TimelineDir+later+".commit.requested", nil, f.Now)
	e := f.start("one", repairtest.RollbackOf(f.Failed, later)).guard(nextApprove)
	f.Now = f.Now.Add(5 * time.Hour)
	if got := e.approve().guard(config.EngineGlue).call.State.Guard.GlueArguments["--instants"]; got != f.Failed {
		t.Errorf("the job got %s, want only %s", got, f.Failed)
	}
}

func TestAnUndecidedWriteMustBeNamedByTheApprover(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.Flink()
	plan := repairtest.RollbackOf(f.Failed)
	plan.NamedInstants = plan.TargetInstants
	e := f.start("one", plan).guard(nextApprove)
	for _, named := range [][]string{nil, {repairtest.WriteA}} {
		if err := e.answer(dispatch.Decision{Approved: true, Named: named}); err == nil {
			t.Errorf("naming %v was enough", named)
		}
	}
	e.approve(f.Failed).guard(config.EngineGlue)
}

func TestRejectionAndExpiry(t *testing.T) {
	e := awaitingApproval(t)
	if err := e.answer(dispatch.Decision{By: "oncall", Reason: "still running"}); err != nil {
		t.Fatal(err)
	}
	if err := e.answer(dispatch.Decision{Approved: true}); !errors.Is(err, dispatch.ErrAnswered) {
		t.Errorf("a second answer gave %v", err)
	}
	if o := e.guard(nextFinish).finish(repair.Rejected, ""); !o.LeftToPerson || o.Reason != "Rejected by oncall. Reason: still running" {
		t.Errorf("got %+v", o)
	}

	e = awaitingApproval(t)
	e.Now = e.Now.Add(24 * time.Hour)
	if err := e.answer(dispatch.Decision{Approved: true}); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("a late approval gave %v", err)
	}
	e.call.State.Unanswered = &taskError{Error: "States.Timeout"}
	e.finish(repair.Expired, "")
}

func TestLeases(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	at := func(table string) repair.Plan {
		return repair.Plan{Location: "s3://lake/" + table, TargetInstants: []string{f.Failed}}
	}
	first := f.start("first", at("a")).guard(config.EngineGlue).guard(config.EngineGlue) // a repeated step keeps its lease
	sameTable := f.start("same table", at("a")).guard(nextWait)
	second := f.start("second", at("b")).guard(config.EngineGlue)
	third := f.start("third", at("c")).guard(nextWait)

	second.call.State.JobError = &taskError{Error: "States.TaskFailed", Cause: `{"JobRunState":"FAILED","ErrorMessage":"out of memory"}`}
	second.finish(repair.Failed, "")
	third.guard(config.EngineGlue)
	third.call.State.JobError = &taskError{Error: "Glue.ConcurrentRunsExceededException"}
	third.finish(repair.Failed, "")
	f.start("fourth", at("d")).guard(config.EngineGlue)

	// The engine never said that this job ended, so it may still be running.
	first.call.State.JobError = &taskError{Error: "States.Timeout"}
	first.finish(repair.Failed, "")
	f.Now = f.Now.Add(dispatch.JobDeadline)
	sameTable.guard(nextWait)

	f.Now = f.Now.Add(dispatch.LeaseDuration - dispatch.JobDeadline)
	f.Heartbeat()
	sameTable.guard(nextFinish).finish(repair.Refused, repair.RuleNotSafe)
}

func TestWaitingForALeaseEnds(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.start("holder", repairtest.RollbackOf(f.Failed)).guard(config.EngineGlue)
	e := f.start("waiter", repairtest.RollbackOf(f.Failed))
	for range maxLeaseWaits {
		e.guard(nextWait)
	}
	e.guard(nextFinish).finish(repair.Refused, repair.RuleBusy)
	f.start("next", repairtest.RollbackOf(f.Failed)).guard(nextWait)
}

func TestWaitingForAPersonHoldsNoLease(t *testing.T) {
	e := awaitingApproval(t)
	e.start("two", repairtest.RollbackOf(e.Failed)).guard(nextApprove)
}

func TestWithoutAnEngineNothingIsClaimed(t *testing.T) {
	for name, stage := range map[string]func(*flow){
		"no engine":     func(f *flow) { f.workflow.Engine = config.EngineNone },
		"another store": func(f *flow) { f.Settings.EndpointURL = "http://127.0.0.1:9000" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t, "crashed-writer")
			f.Settings.HoodieProperties = map[string]string{"hoodie.write.lock.zookeeper.password": "hunter2"}
			stage(f)
			f.start("one", repair.Plan{Location: "s3://lake/it's $(here)", TargetInstants: []string{f.Failed}}).guard(nextFinish).finish(repair.Manual, "")
			command := `hudi-sentinel repair 's3://lake/it'\''s $(here)' --apply --spark-submit spark-submit --only ` + f.Failed + " --writer-timezone UTC"
			if text := f.lastText(); !strings.Contains(text, command) || !strings.Contains(text, "Nothing was repaired") || strings.Contains(text, "hunter2") {
				t.Errorf("announced:\n%s", text)
			}
		})
	}
}

func TestAMissingTimeZone(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	f.Settings.WriterTimezone = ""
	f.SetProperty("hoodie.table.timeline.timezone", "LOCAL")
	f.start("on an engine", repairtest.RollbackOf(f.Failed)).guard(nextFinish).finish(repair.Refused, repair.RuleTimezone)

	f.workflow.Engine = config.EngineNone
	for zone, needed := range map[string]bool{"LOCAL": true, "UTC": false} {
		f.SetProperty("hoodie.table.timeline.timezone", zone)
		o := f.start(zone, repairtest.RollbackOf(f.Failed)).guard(nextFinish).finish(repair.Manual, "")
		if strings.Contains(o.Command, "--writer-timezone "+repair.Withheld) != needed {
			t.Errorf("for %s the command is %s", zone, o.Command)
		}
	}
}

func TestAJobThatRefusesIsToldFromOneThatFails(t *testing.T) {
	for cause, want := range map[string]repair.Outcome{
		`{"JobRunState":"FAILED","ErrorMessage":"SystemExit: 4"}`:       {Result: repair.Refused, Refusal: repair.RuleJob},
		`{"State":"FAILED","StateDetails":"Job failed. ExitCode: 4."}`:  {Result: repair.Refused, Refusal: repair.RuleJob},
		`{"State":"FAILED","StateDetails":"Job failed. ExitCode: 47."}`: {Result: repair.Failed},
		`User is not authorized to perform: emr-serverless:StartJobRun`: {Result: repair.Failed},
	} {
		f := newFlow(t, "crashed-writer")
		e := f.start("one", repairtest.RollbackOf(f.Failed)).guard(config.EngineGlue)
		e.call.State.JobError = &taskError{Error: "States.TaskFailed", Cause: cause}
		e.finish(want.Result, want.Refusal)
	}
}

func TestNoJobOutlivesItsLeaseOrRetries(t *testing.T) {
	var definition struct {
		States map[string]struct {
			Resource       string
			TimeoutSeconds float64
			Retry          []any
			Parameters     struct{ Timeout, ExecutionTimeoutMinutes float64 }
		}
	}
	data, err := os.ReadFile("../../../statemachine/repair.asl.json")
	if err == nil {
		err = json.Unmarshal(data, &definition)
	}
	if err != nil {
		t.Fatal(err)
	}
	engines := 0
	for name, s := range definition.States {
		// A step that gave up on a throttled function would leave a job unverified.
		if s.Retry != nil && !strings.Contains(fmt.Sprint(s.Retry[0]), "Lambda.TooManyRequestsException") {
			t.Errorf("%s does not outwait throttling", name)
		}
		if strings.HasSuffix(s.Resource, "startJobRun.sync") {
			engines++
			if s.Retry != nil || s.TimeoutSeconds != dispatch.JobDeadline.Seconds() || s.Parameters.Timeout+s.Parameters.ExecutionTimeoutMinutes != dispatch.JobTimeout.Minutes() {
				t.Errorf("%s is %+v", name, s)
			}
		}
	}
	if engines != 2 || dispatch.JobDeadline >= dispatch.LeaseDuration {
		t.Errorf("%d engines; deadline %v, lease %v", engines, dispatch.JobDeadline, dispatch.LeaseDuration)
	}
}

func TestAPlanIsCarriedOutOnlyOnItsOwnServer(t *testing.T) {
	const own = "http://127.0.0.1:9000"
	for _, c := range []struct {
		planned, deployed string
		want              repair.Result
		rule              string
	}{
		{own, "", repair.Refused, repair.RuleOutOfScope},
		{own, "http://127.0.0.1:9001", repair.Refused, repair.RuleOutOfScope},
		{own, own + "/", repair.Manual, ""},
		{"https://s3.eu-west-1.amazonaws.com", "", repair.Manual, ""},
	} {
		f := newFlow(t, "crashed-writer")
		f.workflow.Engine, f.Settings.EndpointURL = config.EngineNone, c.planned
		preview, err := repair.Prepare(t.Context(), f.Table(), repair.Rollback, nil)
		if err != nil {
			t.Fatal(err)
		}
		f.Settings.EndpointURL = c.deployed
		f.start("one", preview.Plan).guard(nextFinish).finish(c.want, c.rule)
	}
}

func TestAnOutcomeIsStoredUnderThePlansRecord(t *testing.T) {
	const second = "s3://lake@default/orders"
	f := newFlow(t, "crashed-writer")
	f.workflow.Engine = config.EngineNone
	f.start("one", repairtest.RollbackOf(f.Failed).Of(second)).guard(nextFinish).finish(repair.Manual, "")
	f.start("two", repairtest.RollbackOf(f.Failed).Of("s3://lake@default/other")).guard(nextFinish).finish(repair.Refused, repair.RuleBadPlan)
	for key, want := range map[string]int{second: 1, "s3://lake/orders": 0, "s3://lake@default/other": 0} {
		if stored, err := f.workflow.Outcomes(t.Context(), key); err != nil || len(stored) != want {
			t.Errorf("%s has %+v (%v), want %d outcomes", key, stored, err, want)
		}
	}
}
