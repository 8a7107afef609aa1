package jobhistoryexporter

import (
	"encoding/json"
	"fmt"
	"slices"
)

// maxTimestamps is by how many records of its key a record may be overtaken with no effect on the result.
const maxTimestamps = 16

// timestamps has those of a key's newest records, in order. A record that changes nothing leaves no other trace,
// yet it says where a change ends that is older and comes later.
type timestamps []instant

func (t timestamps) with(at instant) timestamps {
	i, found := slices.BinarySearch(t, at)
	if found {
		return t
	}
	all := slices.Insert(slices.Clone(t), i, at)
	return all[max(0, len(all)-maxTimestamps):]
}

// after gives the first that is later than at, or forever.
func (t timestamps) after(at instant) instant {
	if i, _ := slices.BinarySearch(t, at+1); i < len(t) {
		return t[i]
	}
	return forever
}

// newest is 0 if there is none.
func (t timestamps) newest() instant {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1]
}

func (t timestamps) text() string { return commaSeparated(t) }

// Scan implements sql.Scanner.
func (t *timestamps) Scan(value any) error {
	return json.Unmarshal(fmt.Appendf(nil, "[%s]", value), t)
}
