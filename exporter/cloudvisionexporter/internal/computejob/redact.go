package computejob

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxDetailBytes = 500
	redacted       = "[REDACTED]"
)

var (
	bearerValue = regexp.MustCompile(`(?i)\bbearer\s+[\w.~+/=-]{16,}`)
	longWord    = regexp.MustCompile(`[\w-]{12,}`)
)

// redact gives a server's text as one short line, without the secrets or long pieces of them.
func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	text = bearerValue.ReplaceAllString(text[:min(len(text), 2*maxDetailBytes)], "Bearer "+redacted)
	// A server may echo a token cut short, or escaped.
	text = longWord.ReplaceAllStringFunc(text, func(word string) string {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(secret, word) }) {
			return redacted
		}
		return word
	})
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxDetailBytes)], "")
}
