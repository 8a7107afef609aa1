package pasted

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPhrase(t *testing.T) {
	for _, text := range []string{"leaf-7 Et1", " leaf-7\tEt1\r\n", "leaf\u20117\u00a0\u202fEt1", "\ufeffleaf-7\u200b Et1", `"leaf-7 Et1",`, "`leaf-7 Et1`."} {
		assert.Equal(t, "leaf-7 Et1", Phrase(text), "%q", text)
	}
}

func TestIP(t *testing.T) {
	for want, texts := range map[string][]string{
		"198.51.100.7": {
			"198.51.100.7", "198.51.100.7/24", "198.51.100.7:4791", "198.51.100.7<45678>", "::ffff:198.51.100.7", "::FFFF:198.51.100.7<1>",
			"[::ffff:198.51.100.7]:80", "0000:0000:0000:0000:0000:ffff:c633:6407", "00000000000000000000ffffc6336407",
			"00:00:00:00:00:00:00:00:00:00:255:255:198:51:100:07", "00:00:00:00:00:00:00:00:00:00:ff:ff:c6:33:64:07",
		},
		"2001:db8::7": {"2001:0db8:0000:0000:0000:0000:0000:0007", "[2001:db8::7]", "2001:db8::7%rail0"},
		"invalid IP":  {"198.51.100", "198.51.100.7:Et1", "198.51.100.7/rail0", "02:00:00:00:00:01", "c6336407", "00:00:00:00:00:00:00:00:00:00:255:255:198:51:100:700"},
	} {
		for _, text := range texts {
			ip, _ := IP(text)
			assert.Equal(t, want, ip.String(), text)
		}
	}
}

func TestPCIAddress(t *testing.T) {
	for text, want := range map[string]string{
		"0000:3b:00.2": "0000:3b:00.2", "3B:00.2": "0000:3b:00.2", "00000001:3B:00.2": "0001:3b:00.2", "10000:01:00.0": "10000:01:00.0", "3b:00": "", "rail0": "",
	} {
		assert.Equal(t, want, PCIAddress(text), text)
	}
}
