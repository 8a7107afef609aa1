// Package pasted reads text and addresses in the forms that people copy from logs, chats and spreadsheets.
package pasted

import (
	"strings"
	"unicode"
)

// Text gives the words with one space between them. It drops the characters that show nothing, and makes each kind of dash a hyphen.
func Text(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return r
	}, text)), " ")
}

// Phrase is Text without the quotes and punctuation that came along from the sentence around it.
func Phrase(text string) string {
	return strings.TrimRight(strings.TrimLeft(Text(text), "\"'`“‘ "), "\"'`”’,;. ")
}
