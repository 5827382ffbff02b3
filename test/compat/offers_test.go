package compat

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// survey notes the rest of what a world that has lived offers. The events that
// it tries are those of the release in dir.
func (w *world) survey(dir string) {
	w.surveyCommands()
	w.surveyVariables()
	w.surveyOutputs()
	w.surveyExitCodes()
	w.surveyGauges()
	w.surveyTemplate()
	for _, name := range []string{"config", "report"} {
		w.noteSchema(name, w.schema(name))
	}
	for key, item := range w.cloud.now().items {
		if strings.HasPrefix(key, "hudi_health_") {
			w.offers.add("record", key)
			for name, value := range members(item) {
				w.offers.add("record attribute", name)
				if at(value, "NULL") == nil {
					w.offers.add("record attribute", name, slices.Collect(maps.Keys(members(value))))
				}
			}
		}
	}
	w.offers.addShape("sweep log", w.decodeAll(w.read(w.home, "sweep.jsonl")))
	w.provokeAlerts()
	w.surveyEvents(dir)
	w.surveyAlerts()
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z0-9-]+)( [^ ])?`)
	variableName  = regexp.MustCompile(`HUDI_SENTINEL_[A-Z_]+`)
	gaugeSample   = regexp.MustCompile(`(?m)^(\w+)\{(.*)\} `)
	gaugeLabel    = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func (w *world) surveyCommands() {
	commands := []string{""}
	for _, match := range listedCommand.FindAllStringSubmatch(w.run("--help").stdout, -1) {
		commands = append(commands, match[1])
	}
	for _, command := range commands {
		for _, flag := range listedFlag.FindAllStringSubmatch(w.run(command+" --help").stdout, -1) {
			subject := strings.TrimSpace("command "+command) + " " + flag[2]
			w.offers.add(subject)
			w.offers.add(subject, flag[1])
			if flag[3] == "" {
				w.offers.add(subject, "needs no value")
			}
		}
	}
}

// surveyVariables misspells each variable that the manual or the template names.
// The command line corrects only those that are read.
func (w *world) surveyVariables() {
	pages, err := filepath.Glob(filepath.Join(w.programs.source, "docs", "*.md"))
	w.must(err)
	var names []string
	for _, file := range append(pages, filepath.Join(w.programs.source, "template.yaml")) {
		names = append(names, variableName.FindAllString(string(w.read(file)), -1)...)
	}
	for key := range members(at(w.schema("config"), "properties")) {
		names = append(names, "HUDI_SENTINEL_"+strings.ToUpper(key))
	}
	for i := range names {
		names[i] += "X=1"
	}
	for _, name := range variableName.FindAllString(w.run("audit "+warehouse+"customers", names...).stderr, -1) {
		if !slices.Contains(names, name+"=1") {
			w.offers.add("variable", name)
		}
	}
}

func (w *world) surveyOutputs() {
	for _, line := range slices.Concat(readings(inDynamoDB), []string{
		"audit --config " + configURI, "discover " + warehouse, "doctor " + warehouse + "customers",
		"repair " + warehouse + "orders", "sweep " + warehouse + "customers --restore " + quarantine,
		"approve " + text(w.cloud.now().executions[0], "name") + inDynamoDB,
	}) {
		w.ask(line)
	}
	// Only damage fills a finding's list of those whom it hurts.
	const damaged, apart = "s3://" + bucket + "/damaged/parts", " --state damaged.db"
	w.upload("sound", "damaged/parts")
	w.lake.Put(bucket, "damaged/parts/.hoodie/hoodie.properties", []byte("torn"), time.Time{})
	for _, line := range []string{"audit " + damaged, "run " + damaged + apart, "status" + apart, "gate " + damaged + apart} {
		w.ask(line)
	}
	for _, finding := range w.ask("explain") {
		w.offers.add("finding", at(finding, "code"))
	}
}

func (w *world) surveyExitCodes() {
	for _, line := range []string{
		"audit " + warehouse + "customers", "audit " + warehouse + "orders", "audit " + warehouse + "nothing",
		"audit " + warehouse + "orders --fail-on never", "audit " + warehouse + "clicks --fail-on warning",
		"audit --no-such-flag", "audit " + warehouse + "customers --retain-hours soon",
		"gate customers --require readable,writable" + inFile, "gate orders" + inFile, "gate nothing" + inFile,
		"status" + inFile, "report --out report.html" + inFile, "sweep " + warehouse + "nothing",
	} {
		w.offers.add("exit code of", line, "is", w.run(line).code)
	}
}

func (w *world) surveyGauges() {
	for _, sample := range gaugeSample.FindAllStringSubmatch(w.run("status --format prometheus"+inFile).stdout, -1) {
		for _, label := range gaugeLabel.FindAllStringSubmatch(sample[2], -1) {
			w.offers.add("gauge", sample[1], label[1])
			if label[1] == "class" || label[1] == "question" {
				w.offers.add("gauge", sample[1], label[1], label[2])
			}
		}
	}
}

// noteMetrics notes CloudWatch's metrics. Other dimensions make another metric.
func (w *world) noteMetrics(logs []any) {
	for _, line := range logs {
		for _, group := range elements(at(line, "_aws", "CloudWatchMetrics")) {
			for _, metric := range elements(at(group, "Metrics")) {
				for _, dimensions := range elements(at(group, "Dimensions")) {
					w.offers.add("metric", at(group, "Namespace"), at(metric, "Name"), dimensions, at(metric, "Unit"))
				}
			}
		}
	}
}

// surveyEvents gives each event to a stack that remembers nothing, and so skips nothing.
func (w *world) surveyEvents(dir string) {
	w.upload("sound", "", "env=prod/daily orders") // where the samples point
	files, err := filepath.Glob(filepath.Join(dir, "events", "*.json"))
	w.must(err)
	for _, file := range files {
		w.cloud.with(func(h *held) { h.items, h.queue = object{}, nil })
		subject, auth := "event "+filepath.Base(file), "iam"
		if strings.Contains(subject, "key") {
			auth = "key"
		}
		a := w.invoke("audit", w.decode(w.read(file)), "HUDI_SENTINEL_WEBHOOK_AUTH="+auth, "HUDI_SENTINEL_WEBHOOK_SECRET_ARN=key")
		if a.failed || len(elements(at(a.body, "batchItemFailures"))) > 0 {
			continue
		}
		w.offers.add(subject, "succeeds")
		if status := at(a.body, "statusCode"); status != nil {
			w.offers.add(subject, "answers", status)
		} else if at(a.body, "audit_timestamp") != nil {
			w.offers.addShape("nested report", a.body)
			w.offers.add(subject, "answers with a report")
		} else {
			w.offers.addShape(subject+" answers", a.body)
		}
		for _, item := range w.cloud.now().items {
			if location := text(item, "location", "S"); text(item, "depth", "S") != "" && location != "" {
				w.offers.add(subject, "audits", location, "at depth", text(item, "depth", "S"))
			}
		}
		for _, message := range w.dequeue() {
			w.offers.addShape("queue message", w.decode([]byte(message)))
		}
	}
	const strict = "HUDI_SENTINEL_FAIL_ON_CRITICAL_ANOMALIES=true"
	for _, location := range []string{warehouse + "orders", warehouse + "nothing", "s3://elsewhere/orders"} {
		w.offers.add("invoke for", location, "fails with", at(w.invoke("audit", object{"location": location}, strict).body, "errorType"))
	}
}

// provokeAlerts causes the transitions that living did not.
func (w *world) provokeAlerts() {
	w.lake.Intercept(nil)
	w.schedule("full")
	w.mustInvoke("audit", object{"schedule": "full"}, "HUDI_SENTINEL_DISCOVER=s3://elsewhere")
	w.mustInvoke("audit", object{"schedule": "full"})
	w.mustInvoke("audit", object{"table_name": "orders"}, "HUDI_SENTINEL_ALERT_REMINDER_HOURS=0.0000001")

	const properties = "warehouse/worsening/.hoodie/hoodie.properties"
	w.upload("cleaner-behind", "warehouse/worsening")
	sound := w.object(properties)
	for _, content := range []string{sound, "", sound} {
		w.lake.Put(bucket, properties, []byte(content), time.Now().Add(-100*time.Hour))
		w.mustInvoke("audit", object{"location": warehouse + "worsening"})
	}
}

func (w *world) surveyAlerts() {
	for _, published := range w.cloud.now().alerts {
		message := w.decode([]byte(published.Get("Message")))
		subject := "alert " + text(message, "kind")
		w.offers.add(subject, "transition", at(message, "transition"))
		w.offers.addShape(subject, message)
		for key := range published {
			if entry, isName := strings.CutSuffix(key, ".Name"); isName {
				w.offers.add(subject, "attribute", published.Get(key), published.Get(entry+".Value.DataType"))
			}
		}
	}
}

func (w *world) schema(name string) any {
	return w.decode(w.read(w.programs.source, "schemas", name+".schema.json"))
}

// noteSchema notes each field of a JSON Schema, with its types and values.
func (w *world) noteSchema(name string, root any) {
	var visit func(path string, node any)
	visit = func(path string, node any) {
		if node == nil {
			return
		}
		w.offers.add(path)
		if ref, found := strings.CutPrefix(text(node, "$ref"), "#/"); found {
			visit(path, at(root, strings.Split(ref, "/")...))
		}
		for _, keyword := range []string{"type", "enum", "const"} {
			walk("", at(node, keyword), func(_ string, value any) {
				if value != nil && elements(value) == nil {
					w.offers.add(path, fmt.Sprint(keyword, "=", value))
				}
			})
		}
		for key, property := range members(at(node, "properties")) {
			visit(path+"."+key, property)
		}
		visit(path+"[]", at(node, "items"))
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			for _, option := range elements(at(node, keyword)) {
				visit(path, option)
			}
		}
	}
	visit("schema "+name, root)
}

// stateful are the kinds of resource whose replacement loses data, or an address
// that others rely on. CloudFormation replaces one whose logical id changes.
var stateful = []string{
	"AWS::DynamoDB::Table", "AWS::SQS::Queue", "AWS::SNS::Topic", "AWS::SNS::Subscription", "AWS::KMS::Key", "AWS::SecretsManager::Secret",
	"AWS::Logs::LogGroup", "AWS::Serverless::StateMachine", "AWS::Serverless::Function", "AWS::Lambda::Url", "AWS::IAM::Role",
}

func (w *world) surveyTemplate() {
	var template any
	w.must(yaml.Unmarshal(w.read(w.programs.source, "template.yaml"), &template))
	var required []string
	for name, parameter := range members(at(template, "Parameters")) {
		w.offers.add("parameter", name, at(parameter, "Type"))
		for _, value := range elements(at(parameter, "AllowedValues")) {
			w.offers.add("parameter", name, "allows", value)
		}
		if at(parameter, "Default") == nil {
			required = append(required, name)
		}
	}
	slices.Sort(required)
	w.offers.add("parameters without a default are", required)
	for name := range members(at(template, "Outputs")) {
		w.offers.add("output", name)
	}
	for name, resource := range members(at(template, "Resources")) {
		if slices.Contains(stateful, text(resource, "Type")) {
			w.offers.add("resource", name, at(resource, "Type"))
		}
		if keys := at(resource, "Properties", "KeySchema"); keys != nil {
			w.offers.add("resource", name, "has the key", keys)
		}
	}
}
