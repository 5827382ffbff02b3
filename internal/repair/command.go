package repair

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// withheld stands in a command for a value that is not known, or that an alert must not carry.
const withheld = "FILL-THIS-IN"

var secretName = regexp.MustCompile(`(?i)secret|password|passwd|token|credential|access[._-]?key`)

// Command is the command line that runs a repair by hand, with every setting
// that the guard and the job depend on. It may be pasted hours later, so it
// vouches only for the instants that a person has named already.
func Command(op Operation, instants, named []string, s config.Settings) string {
	words := []string{"hudi-sentinel", "repair", storage.AsTyped(s.Location.String()), "--apply", "--spark-submit", "spark-submit"}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	number := func(flag string, value, usual float64) {
		if value != usual {
			add(flag, strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	if op != Rollback {
		add("--operation", string(op))
	}
	for _, instant := range instants {
		if slices.Contains(named, instant) {
			add("--instant", instant)
		} else {
			add("--only", instant)
		}
	}
	add("--writer", s.Writer)
	add("--writer-timezone", s.WriterTimezone)
	number("--inflight-timeout-hours", s.InflightTimeoutHours, config.Defaults().InflightTimeoutHours)
	if op == Clean {
		number("--retain-commits", float64(s.RetainCommits), 0)
		number("--retain-hours", s.RetainHours, 0)
		number("--max-retained-versions", float64(s.MaxRetainedVersions), 0)
	}
	add("--hoodie-properties", publicProperties(s.HoodieProperties))
	add("--aws-region", s.AWSRegion)
	add("--endpoint-url", s.EndpointURL)
	add("--credentials-secret-arn", s.CredentialsSecretARN)
	add("--role-arn", s.RoleARN)
	if s.ExternalID != "" {
		add("--external-id", withheld)
	}
	return shellLine(words)
}

func publicProperties(properties map[string]string) string {
	if len(properties) == 0 {
		return ""
	}
	public := maps.Clone(properties)
	for name := range public {
		if secretName.MatchString(name) {
			public[name] = withheld
		}
	}
	text, _ := json.Marshal(public) // strings always encode
	return string(text)
}

func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		quoted[i] = render.ShellQuote(word)
	}
	return strings.Join(quoted, " ")
}
