package guid

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSpellingGivesOneGUID(t *testing.T) {
	for _, text := range []string{
		"0x0002c90300a1b2c0", "0X0002C90300A1B2C0", " 0002c90300a1b2c0\n", "0002:c903:00a1:b2c0", "00:02:c9:03:00:a1:b2:c0",
		"00:00:10:49:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a1:b2:c0",
	} {
		g, err := Parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, "0x0002c90300a1b2c0", g.String(), text)
	}
}

func TestWhatIsNoGUID(t *testing.T) {
	for text, want := range map[string]error{
		"": ErrMalformed, "02:00:00:00:00:01": ErrMalformed, "020000000001": ErrMalformed, "0x0002c90300a1b2c": ErrMalformed, "2:c903:a1:b2c0": ErrMalformed,
		"fe80:0000:0000:0000:0002:c903:00a1:b2c0": ErrMalformed, "0x0002c90300a1b2c0:17": ErrMalformed,
		"0000:0000:0000:0000": ErrUnassigned, "ff:ff:ff:ff:ff:ff:ff:ff": ErrUnassigned,
	} {
		g, err := Parse(text)
		assert.ErrorIs(t, err, want, text)
		assert.Zero(t, g, text)
	}
}
