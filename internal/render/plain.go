// Package render shows reports to people and to monitoring systems: as text,
// as CloudWatch embedded metrics and in Prometheus's format.
package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"hudi-sentinel/internal/storage"
)

// Plain makes users' text safe to print on one line. Whatever could move the
// cursor, start a line or reorder the text around it becomes a visible escape.
// Plain(Plain(s)) equals Plain(s).
func Plain(s string) string {
	if isPlain(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case isControl(r) && r < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, r)
		case isControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

// QuoteLocation makes a canonical location one word of a suggested command.
func QuoteLocation(location string) string { return ShellQuote(storage.AsTyped(location)) }

// ShellQuote returns s as one word of a POSIX shell, for commands that people
// paste. Control characters need the $'...' form, which bash and zsh read. So do
// backticks, because they mark where a command ends in prose.
func ShellQuote(s string) string {
	if s != "" && s[0] != '=' && strings.Trim(s, shellSafe) == "" {
		return s
	}
	if isPlain(s) && !strings.Contains(s, "`") {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var out strings.Builder
	out.WriteString("$'")
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '`' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	out.WriteByte('\'')
	return out.String()
}

// shellSafe needs no quotes, but for a leading "=", which zsh expands.
const shellSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=,@+"

func isPlain(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, isControl)
}

func isControl(r rune) bool {
	if r < utf8.RuneSelf { // nearly all text, and far quicker
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
