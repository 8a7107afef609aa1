package slurmrest

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/clientconfig"
)

// ParseToken also takes the line that `scontrol token` prints.
func ParseToken(text string) (string, error) {
	token, err := clientconfig.ParseToken(text)
	return strings.TrimPrefix(token, "SLURM_JWT="), err
}

// ReadToken reads the setting token_file.
func ReadToken(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("token_file: %w", err)
	}
	token, err := ParseToken(string(content))
	if err != nil {
		return "", fmt.Errorf("token_file: the token in %s %w", file, err)
	}
	return token, nil
}

// claims are what a JWT says of itself.
type claims struct {
	Expiry number `json:"exp"`
	User   string `json:"sun"`
}

// claimsOf is zero unless the token is a JWT.
func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = unmarshal(payload, &c)
	}
	return c
}
