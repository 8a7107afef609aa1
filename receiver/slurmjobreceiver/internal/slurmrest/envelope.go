package slurmrest

import (
	"errors"
	"fmt"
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
	// Looking for repeated names would cost much, and a repeat does no harm.
	decoder := jsontext.NewDecoder(body, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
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

// object is an item of a list, as it is decoded.
type object[T any] interface {
	// member gives where to decode the member of that name, or nil if it is of no use.
	member(name []byte) any
	// item gives the result. bad says why a member could not be decoded, if any.
	item(bad error) T
}

// eachInto reads a list with one member's JSON in memory at a time.
func eachInto[T any](list *[]T, newObject func() object[T]) func(*jsontext.Decoder) error {
	return func(decoder *jsontext.Decoder) error {
		if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
			return errors.New("it has no list")
		}
		for decoder.PeekKind() != ']' {
			into := newObject()
			bad, err := readMembers(decoder, into.member)
			if err != nil {
				return err
			}
			*list = append(*list, into.item(bad))
		}
		_, err := decoder.ReadToken()
		return err
	}
}

// readMembers goes on after a member that is bad, which json.UnmarshalDecode cannot. Only err spoils the rest of the stream.
func readMembers(decoder *jsontext.Decoder, member func(name []byte) any) (bad, err error) {
	if decoder.PeekKind() != '{' {
		return errors.New("it is no JSON object"), decoder.SkipValue()
	}
	for _, err = decoder.ReadToken(); err == nil && decoder.PeekKind() != '}'; {
		var name, value jsontext.Value
		if name, err = decoder.ReadValue(); err != nil {
			break
		}
		into := member(name[1 : len(name)-1])
		if value, err = decoder.ReadValue(); err == nil && into != nil {
			if err := unmarshal(value, into); err != nil && bad == nil {
				bad = fmt.Errorf("%s: %w", decoder.StackPointer().LastToken(), err)
			}
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return bad, err
}
