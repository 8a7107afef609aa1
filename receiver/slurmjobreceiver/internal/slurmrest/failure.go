package slurmrest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Cause is why a poll failed. It is the counter's `result`.
type Cause string

// The causes of a failure.
const (
	Unreachable    Cause = "unreachable"
	TokenRefused   Cause = "token_refused"
	ControllerDown Cause = "controller_down"
	NoList         Cause = "no_list"
	UnknownVersion Cause = "unknown_version"
	BadAnswer      Cause = "bad_answer"
)

// pollError is the error of a poll. It never has the token.
type pollError struct {
	cause Cause
	text  string
}

func (e *pollError) Error() string { return e.text }

// CauseOf gives that of an error of Poll, and is empty for any other.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*pollError](err); ok {
		return failure.cause
	}
	return ""
}

// failureOf gives nil for an answer that is whole, and has no error. readErr is that of reading its body.
func failureOf(status int, body *envelope, readErr error, token string) error {
	said := fmt.Sprint("status ", status)
	if len(body.errors) > 0 {
		text := body.errors[0].Text
		if token != "" {
			text = strings.ReplaceAll(text, token, "[REDACTED]")
		}
		said += fmt.Sprintf(", %.200s", text)
	}
	succeeded := status == http.StatusOK && len(body.errors) == 0
	switch expired := claimsOf(token).Expiry.time(); {
	case succeeded && readErr != nil:
		return &pollError{BadAnswer, fmt.Sprintf("the answer cannot be read: %.200s", readErr)}
	case succeeded && !body.unchanged():
		return nil
	case succeeded || status == http.StatusNotModified:
		return &pollError{NoList, `slurmrestd answered "no change", which is no list of jobs`}
	case status == http.StatusNotFound:
		return &pollError{UnknownVersion, fmt.Sprintf("the endpoint serves no version of Slurm's API from v0.0.%d to v0.0.%d", oldestVersion, newestVersion)}
	case !expired.IsZero() && time.Now().After(expired):
		// Before v0.0.40, only the token itself tells this from a controller that is down.
		return &pollError{TokenRefused, fmt.Sprintf("the token expired at %s (%s)", expired.Format(time.RFC3339), said)}
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNetworkAuthenticationRequired:
		return &pollError{TokenRefused, "the token is missing, expired or not valid (" + said + ")"}
	case status == http.StatusBadGateway:
		return &pollError{ControllerDown, "slurmctld does not answer (" + said + ")"}
	case status == http.StatusInternalServerError:
		return &pollError{ControllerDown, "slurmctld does not answer, or does not take the token (" + said + ")"}
	}
	return &pollError{BadAnswer, "slurmrestd answered with " + said}
}
