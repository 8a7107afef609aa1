package nvlink

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestManagers(t *testing.T) {
	slot := func(prefix, deviceID string, vpds ...string) (functions []Function) {
		for i, vpd := range vpds {
			functions = append(functions, Function{prefix + string(rune('0'+i)), deviceID, vpd})
		}
		return functions
	}
	adapter := slot("0000:11:00.", "0x1021", "PN MCX755106AS", "")
	assert.Empty(t, Managers(adapter))
	assert.Empty(t, Managers(slot("0000:06:00.", "0x1021", "PN a", "PN b", "PN c", "PN d")), "four cards that a virtual machine has in one slot")
	assert.Empty(t, Managers(slot("0000:05:00.", "0x1023", "", "", "", "")))
	assert.Equal(t, []string{"0000:05:00.0", "0000:05:00.1"}, Managers(append(slot("0000:05:00.", "0x1023", "VA MLX:SMDL=SW_MNG:", ""), adapter...)))
	assert.Equal(t, []string{"0000:05:00.0", "0000:05:00.1", "0000:05:00.2", "0000:05:00.3"}, Managers(append(slot("0000:05:00.", "1021", "", "", "", ""), adapter...)))
}
