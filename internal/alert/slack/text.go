package slack

import (
	"strings"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/render"
)

const (
	// maxText is below the 4,000 characters at which Slack splits a message.
	maxText    = 3900
	maxLine    = 1500
	maxSubject = 300
	cutMark    = "[shortened for Slack]"
)

// payload switches off everything that would read meaning into a table's name.
func payload(m alert.Message, stack string, remarks ...string) map[string]any {
	return map[string]any{
		"text":   text(m, stack, append(remarks, m.Lines()...)),
		"mrkdwn": false, "parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false,
	}
}

// text fits a message to Slack. It cuts from the middle: the verdict opens an alert
// and the next step ends it.
func text(m alert.Message, stack string, lines []string) string {
	head := escape(m.Subject, maxSubject)
	if stack != "" {
		head += " - " + escape(stack, maxSubject)
	}
	if len(lines) == 0 {
		return head
	}
	last := escape(lines[len(lines)-1], maxLine)
	for _, line := range lines[:len(lines)-1] {
		if label, isRunbook := strings.CutSuffix(line, " "+m.RunbookURL()); isRunbook && label == "Runbook:" {
			line = label + " <" + escape(m.RunbookURL(), maxLine) + ">"
		} else {
			line = escape(line, maxLine)
		}
		if len(head)+len(line)+len(cutMark)+len(last)+3 > maxText {
			head += "\n" + cutMark
			break
		}
		head += "\n" + line
	}
	return strings.TrimSpace(head + "\n" + last)
}

var entities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

// escape returns at most about limit bytes in which no mention or link is live.
func escape(s string, limit int) string {
	var out strings.Builder
	for _, r := range render.Plain(s) {
		if out.Len() >= limit {
			return out.String() + "…"
		}
		if entity, ok := entities[r]; ok {
			out.WriteString(entity)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
