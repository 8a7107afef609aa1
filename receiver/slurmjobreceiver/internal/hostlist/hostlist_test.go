package hostlist

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                 "",
		"gpu[008-011],b,c": "gpu008 gpu009 gpu010 gpu011 b c",
		"a[9-010]":         "a9 a10",
		"a[098-100,7]":     "a098 a099 a100 a7",
		"r[1-2]n[01-02]":   "r1n01 r1n02 r2n01 r2n02",
		"n[1-2]-ib":        "n1-ib n2-ib",
		"a1 a1,,[1-2]":     "a1 a1 1 2",
	} {
		got, err := Expand(list)
		require.NoError(t, err, list)
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		"a[3-1]":                      `"3-1", which is no range`,
		"a[]":                         "no range",
		"a[x]":                        "no range",
		"a[[1]]":                      "no range",
		"a[1-2":                       "bracket",
		"a1]":                         "bracket",
		"a[0-65536]":                  "more than 65536 nodes",
		"a[0-9223372036854775807]":    "more than 65536 nodes",
		"a[1-300]b[1-300]":            "more than 65536 nodes",
		"a[1-65536],b":                "more than 65536 nodes",
		strings.Repeat("a[1-2]", 200): "more than",
		strings.Repeat("a", 256):      "more than 255 bytes",
	} {
		_, err := Expand(list)
		assert.ErrorContains(t, err, want, list)
	}
	hosts, err := Expand("a[1-65536]")
	require.NoError(t, err)
	assert.Len(t, hosts, MaxHosts)
}

func FuzzExpand(f *testing.F) {
	f.Add("r[1-2]n[01-02,7]-ib,b c")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, err := Expand(list)
		if err != nil {
			return
		}
		// Names are plain, so a list of them is its own expansion.
		again, err := Expand(strings.Join(hosts, ","))
		require.NoError(t, err)
		assert.Equal(t, hosts, again)
		assert.LessOrEqual(t, len(hosts), MaxHosts)
	})
}
