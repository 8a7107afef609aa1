package setting

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// ReadToken reads the file that the setting key names.
func ReadToken(key, file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	token, err := ParseToken(string(content))
	if err != nil {
		return "", fmt.Errorf("%s: the token in %s %w", key, file, err)
	}
	return token, nil
}

// ParseToken gives the token without the white space around it, or the mark that Windows puts at the start of a file.
func ParseToken(text string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case token == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New(`must be one word of ASCII, without "Bearer" or line breaks, and not saved as UTF-16`)
	}
	return token, nil
}
