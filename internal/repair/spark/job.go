// Package spark runs the repair job, on an engine or on this machine.
package spark

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/config"
)

const kryo = "spark.serializer=org.apache.spark.serializer.KryoSerializer"

// Arguments are the Spark job's flags, by name.
type Arguments map[string]string

// ArgumentsFor takes what to do from the guard, and how from the settings.
func ArgumentsFor(cleared repair.Clearance, s config.Settings, tablePath string, deadline time.Time) Arguments {
	args := Arguments{
		"--operation":        string(cleared.Operation),
		"--table-path":       tablePath,
		"--instants":         strings.Join(cleared.Instants, ","),
		"--min-idle-seconds": strconv.Itoa(int(s.InflightTimeoutHours * 3600)),
		"--writer-timezone":  s.WriterTimezone,
	}
	if !deadline.IsZero() {
		args["--deadline"] = strconv.FormatInt(deadline.Unix(), 10)
	}
	maps.Copy(args, cleared.Operation.JobFlags(s))
	if len(s.HoodieProperties) > 0 {
		properties, _ := json.Marshal(s.HoodieProperties) // strings always encode
		args["--hoodie-properties"] = string(properties)
	}
	maps.DeleteFunc(args, func(_, value string) bool { return value == "" })
	return args
}

// List returns the flags with their values, in order.
func (a Arguments) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		list = append(list, name, a[name])
	}
	return list
}

// EMRRun is the part of EMR Serverless's StartJobRun that varies.
type EMRRun struct {
	Name            string   `json:"name"`
	ClientToken     string   `json:"client_token"`
	EntryPoint      string   `json:"entry_point"`
	Arguments       []string `json:"arguments"`
	SparkParameters string   `json:"spark_parameters"`
}

// NewEMRRun returns the request for one execution's job.
func NewEMRRun(execution, script string, args Arguments) *EMRRun {
	return &EMRRun{
		Name:        fmt.Sprintf("%.64s", execution),
		ClientToken: fmt.Sprintf("%x", sha256.Sum256([]byte(execution+args["--deadline"]))),
		EntryPoint:  script,
		Arguments:   args.List(),
		// The DynamoDB lock provider is in the second jar.
		SparkParameters: "--conf spark.jars=/usr/lib/hudi/hudi-spark-bundle.jar,/usr/lib/hudi/hudi-aws-bundle.jar --conf " + kryo,
	}
}
