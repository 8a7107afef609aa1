package slurmrest

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has the values whose form differs between the versions of the API.

// unmarshal lets a job's name be any bytes.
func unmarshal(value jsontext.Value, into any) error {
	return json.Unmarshal(value, into, jsontext.AllowInvalidUTF8(true))
}

// number is a plain one, null, or an object that says whether it is set.
type number struct {
	value uint64
	set   bool
}

func (n *number) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		n.set = decoder.PeekKind() != 'n'
		return json.UnmarshalDecode(decoder, &n.value)
	}
	var object struct {
		Set      bool   `json:"set"`
		Infinite bool   `json:"infinite"`
		Number   uint64 `json:"number"`
	}
	err := json.UnmarshalDecode(decoder, &object)
	if n.set = object.Set && !object.Infinite; n.set {
		n.value = object.Number
	}
	return err
}

func (n number) String() string {
	if !n.set {
		return ""
	}
	return strconv.FormatUint(n.value, 10)
}

// time is zero for no time, which Slurm writes as 0.
func (n number) time() time.Time {
	if at := time.Unix(int64(n.value), 0).UTC(); record.PlausibleTime(at) {
		return at
	}
	return time.Time{}
}

// words is a list of them, or a single one.
type words []string

func (w *words) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(w))
	}
	*w = make(words, 1)
	return json.UnmarshalDecode(decoder, &(*w)[0])
}

// hosts is a host list, or an object that has one.
type hosts string

func (h *hosts) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return json.UnmarshalDecode(decoder, (*string)(h))
	}
	var object struct {
		List string `json:"list"`
	}
	err := json.UnmarshalDecode(decoder, &object)
	*h = hosts(object.List)
	return err
}
