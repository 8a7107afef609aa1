// Package fabricapi has the questions that the fabric_api extension puts to components, and their answers.
// Components, the extension and fabricctl share it, as they never import each other.
//
// The JSON tags are the public API, which extension/fabricapiextension/README.md describes.
package fabricapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Service answers every question. The extension is one, and so is its client.
type Service interface {
	History
	Explain(ctx context.Context, name string) (*Explanation, error)
	Check(ctx context.Context) (*Report, error)
	Resend(ctx context.Context) (*Resent, error)
	// Reconcile ends the unknown jobs that have the given ids, and lists them all.
	Reconcile(ctx context.Context, end []string) (*Reconciliation, error)
}

// Code says why a question has no answer.
type Code string

// The codes of an Error.
const (
	// Invalid is a question that is badly put.
	Invalid   Code = "invalid"
	NotFound  Code = "not_found"
	Ambiguous Code = "ambiguous"
	// Refused is an action that is not safe now.
	Refused Code = "refused"
	// ReadOnly is an action on an endpoint that takes none.
	ReadOnly Code = "read_only"
	// Busy is a question that was not taken up, as too many like it are being answered. It can be asked again.
	Busy Code = "busy"
	// Unavailable is a component or server that is missing, or cannot answer.
	Unavailable Code = "unavailable"
)

// Error is the reply to a question that has no answer.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Candidates are what may have been meant. Each can be asked as it is.
	Candidates []string `json:"candidates,omitempty"`
}

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// HasCode reports whether err is an Error with one of the codes.
func HasCode(err error, codes ...Code) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, failure.Code)
}
