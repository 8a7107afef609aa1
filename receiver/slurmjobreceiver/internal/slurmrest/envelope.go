package slurmrest

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// envelope is what an answer has around its content.
type envelope struct {
	errors []struct {
		Text string `json:"error"`
	}
	// lastUpdate is not set before v0.0.40.
	lastUpdate number
}

// unchanged reports whether it is the answer "no change", which looks like an empty list but for its time.
func (e *envelope) unchanged() bool { return e.lastUpdate.set && e.lastUpdate.value == 0 }

// read has readContent decode the value under the key.
func (e *envelope) read(body io.Reader, key string, readContent func(*jsontext.Decoder) error) error {
	decoder := jsontext.NewDecoder(body, lenient())
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("it is no JSON object")
	}
	found := false
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		switch name.String() {
		case key:
			found, err = true, readContent(decoder)
		case "errors":
			err = json.UnmarshalDecode(decoder, &e.errors)
		case "last_update":
			err = json.UnmarshalDecode(decoder, &e.lastUpdate)
		default:
			err = decoder.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	if !found {
		return errors.New("it lacks " + key)
	}
	return nil
}

// eachInto reads a list with one item's JSON in memory at a time.
func eachInto[T any](list *[]T, readItem func(jsontext.Value) T) func(*jsontext.Decoder) error {
	return func(decoder *jsontext.Decoder) error {
		if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
			return errors.New("it has no list")
		}
		for decoder.PeekKind() != ']' {
			value, err := decoder.ReadValue()
			if err != nil {
				return err
			}
			*list = append(*list, readItem(value))
		}
		_, err := decoder.ReadToken()
		return err
	}
}
