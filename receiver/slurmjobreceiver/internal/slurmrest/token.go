package slurmrest

import (
	"encoding/base64"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// scontrolPrefix comes before the token in the line that `scontrol token` prints.
const scontrolPrefix = "SLURM_JWT="

// ParseToken also takes the line that `scontrol token` prints.
func ParseToken(text string) (string, error) {
	token, err := setting.ParseToken(text)
	return strings.TrimPrefix(token, scontrolPrefix), err
}

// ReadToken is ParseToken for the setting token_file.
func ReadToken(file string) (string, error) {
	token, err := setting.ReadToken("token_file", file)
	return strings.TrimPrefix(token, scontrolPrefix), err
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
