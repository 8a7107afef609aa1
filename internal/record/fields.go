package record

import (
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// fields reads typed values from attributes, and notes what is wrong in place of stopping there.
type fields struct {
	attrs    pcommon.Map
	problems []string
	skipped  int
}

func newFields(attrs pcommon.Map) *fields { return &fields{attrs: attrs} }

func (f *fields) invalid(key, why string) {
	f.problems = append(f.problems, "attribute "+key+" "+why)
}

func (f *fields) get(key string, want pcommon.ValueType) (pcommon.Value, bool) {
	value, found := f.attrs.Get(key)
	if !found || value.Type() == pcommon.ValueTypeEmpty {
		return value, false
	}
	if value.Type() != want {
		f.invalid(key, fmt.Sprintf("must be of type %s, not %s", want, value.Type()))
		return value, false
	}
	return value, true
}

func (f *fields) text(key string) string {
	if value, ok := f.get(key, pcommon.ValueTypeStr); ok {
		return value.Str()
	}
	return ""
}

func (f *fields) requiredText(key string) string {
	known := len(f.problems)
	text := f.text(key)
	if text == "" && len(f.problems) == known {
		f.invalid(key, "is missing")
	}
	return text
}

func (f *fields) time(key string) time.Time { return f.parseTime(key, f.text(key)) }

func (f *fields) requiredTime(key string) time.Time { return f.parseTime(key, f.requiredText(key)) }

func (f *fields) parseTime(key, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	at, err := ParseTime(text)
	if err != nil {
		f.invalid(key, err.Error())
	}
	return at
}

func (f *fields) flag(key string) bool {
	value, ok := f.get(key, pcommon.ValueTypeBool)
	return ok && value.Bool()
}

func (f *fields) number(key string) int {
	if value, ok := f.get(key, pcommon.ValueTypeInt); ok {
		return int(max(value.Int(), 0))
	}
	return 0
}

func (f *fields) texts(key string) []string {
	value, ok := f.get(key, pcommon.ValueTypeSlice)
	if !ok {
		return nil
	}
	texts := make([]string, 0, value.Slice().Len())
	for _, item := range value.Slice().All() {
		if item.Type() != pcommon.ValueTypeStr || item.Str() == "" {
			f.skipped++
			continue
		}
		texts = append(texts, item.Str())
	}
	return texts
}

func (f *fields) textsWithPrefix(prefix string) map[string]string {
	var texts map[string]string
	for key, value := range f.attrs.All() {
		if rest, found := strings.CutPrefix(key, prefix); found {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[rest] = value.AsString()
		}
	}
	return texts
}

// eachItem visits the maps of a list. What is wrong inside one is counted, and spoils nothing else.
func (f *fields) eachItem(key string, visit func(item *fields)) {
	value, ok := f.get(key, pcommon.ValueTypeSlice)
	if !ok {
		return
	}
	inner := &fields{}
	for _, item := range value.Slice().All() {
		if item.Type() != pcommon.ValueTypeMap {
			f.skipped++
			continue
		}
		*inner = fields{attrs: item.Map()}
		visit(inner)
		f.skipped += inner.skipped + len(inner.problems)
	}
}

func parseEach[T any](f *fields, texts []string, parse func(string) (T, error)) []T {
	var values []T
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			f.skipped++
			continue
		}
		values = append(values, value)
	}
	return values
}
