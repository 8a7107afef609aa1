package mac

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for _, text := range []string{"02:ab:00:00:00:01", "02:AB:00:00:00:01", "02-ab-00-00-00-01", "02ab.0000.0001", " 02:ab:00:00:00:01\n"} {
		addr, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, "02:ab:00:00:00:01", addr.String())
	}
	for text, want := range map[string]error{
		"":                        ErrMalformed,
		"02:ab:00:00:00":          ErrMalformed,
		"00:00:00:00:00:00":       ErrZero,
		"01:00:5e:00:00:01":       ErrMulticast,
		"ff:ff:ff:ff:ff:ff":       ErrMulticast,
		"02:00:00:ff:fe:00:07:01": ErrNotEthernet,
		"00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01": ErrNotEthernet,
	} {
		addr, err := Parse(text)
		assert.ErrorIs(t, err, want, text)
		assert.Zero(t, addr)
	}
}

func TestSet(t *testing.T) {
	set := NewSet(Addr{2, 9}, Addr{}, Addr{2, 1}, Addr{2, 9})
	assert.Equal(t, []string{"02:01:00:00:00:00", "02:09:00:00:00:00"}, set.Strings())

	stored, err := json.Marshal(set)
	require.NoError(t, err)
	assert.Equal(t, `"AgEAAAAAAgkAAAAA"`, string(stored))
	var read Set
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, set, read)
	assert.Error(t, json.Unmarshal([]byte(`"AgEA"`), &read), "half an address")
}
