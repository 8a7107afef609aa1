package ibnetdiscover

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// recorded is the output of the real program. testdata/fabric.ibsim has the fabric, and says how it was made.
func recorded(tb testing.TB) string {
	tb.Helper()
	content, err := os.ReadFile("testdata/ports.txt")
	require.NoError(tb, err)
	return string(content)
}

func cables() map[string]string {
	return map[string]string{
		"0xb83fd20300a1b2c1": "0x0002c90300bb0001 MF0;leaf-1:MQM9701/U1 1",
		"0xb83fd20300a1b2c2": "0x0002c90300bb0002 Quantum-2 Mellanox Technologies#0x0002c90300bb0002 3",
		"0xb83fd20300b1b2c1": "0x0002c90300bb0003 Quantum-2 Mellanox Technologies#0x0002c90300bb0003 3",
		"0xb83fd20300c1b2c1": "0x0002c90300bb0004 rack 4' - 'top left 1",
	}
}

func read(t *testing.T, text string) (*Map, map[string]string) {
	t.Helper()
	m, err := Read(strings.NewReader(text))
	require.NoError(t, err)
	found := map[string]string{}
	for adapter, far := range m.Ports {
		found[adapter.String()] = strings.TrimSpace(far.Switch.String() + " " + far.Name + " " + far.Number)
	}
	return m, found
}

func TestTheOutputAsItMayBeSaved(t *testing.T) {
	text := recorded(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	withoutAdapterLines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.HasPrefix(line, "CA") })
	for name, saved := range map[string]string{
		"as it was printed":          text,
		"by Notepad":                 "\ufeff" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n")),
		"by PowerShell":              utf16,
		"twice, with a comment":      text + "\n# the second run\n" + text,
		"with the switches' lines":   strings.Join(withoutAdapterLines, "\n"),
		"from a fabric that is live": strings.NewReplacer("     0 ", " 1843 ", "4x SDR", "2x NDR").Replace(text),
	} {
		m, found := read(t, saved)
		assert.Equal(t, cables(), found, name)
		assert.Zero(t, m.BadCount, name)
	}
}

func TestTheAdaptersLinesAreEnough(t *testing.T) {
	lines := slices.DeleteFunc(strings.Split(recorded(t), "\n"), func(line string) bool { return !strings.HasPrefix(line, "CA") })
	want := cables()
	want["0xb83fd20300c1b2c1"] = "0x0002c90300bb0004 0x0002c90300bb0004 1" // They do not show where its description begins.
	_, found := read(t, strings.Join(lines, "\n"))
	assert.Equal(t, want, found)
}

func TestABadLineSpoilsOnlyItself(t *testing.T) {
	const link = "CA 0 1 0xb83fd20300d1b2c1 4x SDR - SW 0 9 0x0002c90300bb0001 ( 'gpu-4' - 'other' )"
	bad := []string{
		"ibwarn: [23770] mad_rpc: _do_madrpc failed",
		link[:len(link)-9],
		strings.Replace(link, "0xb83fd20300d1b2c1", "0x0000000000000000", 1),
		strings.Replace(link, "0xb83fd20300d1b2c1", "0xb83fd20300d1", 1),
		strings.Replace(link, "gpu-4", strings.Repeat("x", 1<<20), 1),
	}
	m, found := read(t, strings.Join(bad, "\n")+"\n"+recorded(t))
	assert.Equal(t, cables(), found)
	assert.Equal(t, []int{1, 2, 3, 4, 5}, m.BadLines)
}

func TestAGUIDOnTwoSwitchPortsIsOnNeither(t *testing.T) {
	want := cables()
	want["0xb83fd20300a1b2c1"] = ""
	_, found := read(t, recorded(t)+"CA 0 1 0xb83fd20300a1b2c1 4x SDR - SW 0 2 0x0002c90300bb0003 ( 'a' - 'b' )\n"+recorded(t))
	assert.Equal(t, want, found)
}

func TestASwitchWithoutADescriptionIsCalledByItsGUID(t *testing.T) {
	_, found := read(t, strings.ReplaceAll(recorded(t), "MF0;leaf-1:MQM9701/U1", ""))
	assert.Equal(t, "0x0002c90300bb0001 0x0002c90300bb0001 1", found["0xb83fd20300a1b2c1"])
}

func TestAFileOfAnotherKindIsRefused(t *testing.T) {
	topology, err := os.ReadFile("testdata/fabric.ibsim")
	require.NoError(t, err)
	for _, text := range []string{"", string(topology)} {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, "must be the output of `ibnetdiscover -p`")
	}
}

func FuzzRead(f *testing.F) {
	whole := recorded(f)
	for line := range strings.Lines(whole) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, more string) {
		m, found := read(t, whole+more)
		for _, far := range m.Ports {
			require.Equal(t, far == SwitchPort{}, far.Switch.IsZero() || far.Name == "" || far.Number == "")
			require.True(t, utf8.ValidString(far.Name))
			require.False(t, strings.ContainsAny(far.Name, "\n\t\x00@,"), far.Name)
		}
		// What follows can put a cable in doubt, or share a switch's name, but can move none.
		for adapter, cable := range cables() {
			require.Contains(t, found, adapter)
			if now := found[adapter]; now != "" {
				require.Equal(t, cable[:18]+cable[len(cable)-2:], now[:18]+now[len(now)-2:])
			}
		}
	})
}
