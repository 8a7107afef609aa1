package cabling

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func twoNodes() []record.Node {
	var nodes []record.Node
	for i, name := range []string{"gpu-1", "gpu-2.example.net"} {
		nodes = append(nodes, record.Node{Name: name, Ports: []record.Port{
			{Name: "rail0", MAC: mac.Addr{2, 0, 0, 0, byte(i), 0}, PCIAddress: "0000:3b:00.0", RDMADevice: "mlx5_0"},
			{Name: "rail1", MAC: mac.Addr{2, 0, 0, 0, byte(i), 1}, PCIAddress: "0000:4b:00.0", RDMADevice: "mlx5_1"},
		}})
	}
	return nodes
}

// applied gives the planned cables of twoNodes, and then the rows that were rejected.
func applied(t *testing.T, text string) (lines []string) {
	t.Helper()
	plan, err := ReadPlan(strings.NewReader(text))
	require.NoError(t, err)
	nodes := twoNodes()
	rejected := plan.Apply(nodes)
	for i, node := range nodes {
		for _, port := range node.Ports {
			if port.PlannedSwitch != "" {
				lines = append(lines, fmt.Sprintf("%d/%s %s:%s", i+1, port.Name, port.PlannedSwitch, port.PlannedSwitchPort))
			}
		}
	}
	for _, row := range rejected {
		lines = append(lines, fmt.Sprint(row.Line, ": ", row.Reason))
	}
	return lines
}

const clean = "node,nic,switch,port\ngpu-1,rail0,leaf-7,Et1/1\ngpu-2,rail1,qfx,et-0/0/9:3\n"

func TestAFileAsASpreadsheetSavesItReadsLikeACleanOne(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                clean,
		"semicolons and a BOM": "\ufeff" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(clean),
		"UTF-16 with tabs":     utf16,
		"carriage returns":     strings.TrimSuffix(strings.ReplaceAll(clean, "\n", "\r"), "\r"),
		"a title, empty rows, other columns": "Cabling, hall \"2\";;;;\nsep=;\n;;;;\n Port ;Note;SWITCH;Nic;Node\n\n\"Et1/1\";\"two\nlines; caf\xe9\"; leaf-7\u00a0;rail0;gpu-1;;\n" +
			";;;;\n# later\nport;;switch;nic;node\net-0/0/9:3;;\"qfx\";rail1;gpu-2\n\n",
		"RDMA devices and domains": "node,nic,switch,port\nGPU-1.example.net,MLX5_0,leaf-7,Et1/1\ngpu-2.example,mlx5_1,qfx,et-0/0/9:3",
		"numbered rows":            "#,node,nic,switch,port\n#1,gpu-1,rail0,leaf-7,Et1/1\n# hall 2,,,,\n#2,gpu-2,rail1,qfx,et-0/0/9:3",
		"addresses":                "node,nic,switch,port\ngpu-1,3B:00.0,leaf-7,Et1/1\ngpu-2,0200.0000.0101,qfx,et-0/0/9:3",
	} {
		assert.Equal(t, []string{"1/rail0 leaf-7:Et1/1", "2/rail1 qfx:et-0/0/9:3"}, applied(t, text), name)
	}
}

func TestABadRowSpoilsOnlyItself(t *testing.T) {
	assert.Equal(t, []string{
		"1/rail0 leaf-7:Et1", "1/rail1 leaf-8:Et1", "2/rail0 leaf-7:Et2", "2/rail1 leaf-8:Et2",
		"3: its quotes do not pair up", "5: its port is empty", "6: it has more cells than the header", "7: an earlier row is for rail0 too",
		"8: the node has no such physical NIC", "9: no node of that name has an inventory", "10: its switch is not plain UTF-8 text", "14: its quotes do not pair up",
	}, applied(t, `Title
node,nic,switch,port,note
"gpu-1,rail0,leaf-7,Et9
"gpu-1",rail0,leaf-7,Et1
gpu-1,rail1,leaf-8
gpu-1,rail1,leaf,8,Et1,x
gpu-1,mlx5_0,leaf-7,Et5
gpu-1,rail7,leaf-7,Et5
gpu-20,rail0,leaf-7,Et5
gpu-1,rail1,leaf`+"\xa0"+`8,Et1
gpu-1,rail1,leaf-8,Et1,"a note
of two lines"
gpu-2,rail0,leaf-7,Et2
gpu-2,rail1,"leaf-8,Et3
gpu-2,rail1,leaf-8,Et2
`))
}

func TestARowThatFitsTwoNodesIsForNeither(t *testing.T) {
	plan, err := ReadPlan(strings.NewReader(clean))
	require.NoError(t, err)
	nodes := twoNodes()
	nodes[0].Name = "gpu-2.example.org"
	assert.Equal(t, "its node's name fits 2 nodes", plan.Apply(nodes)[1].Reason)
	assert.Empty(t, nodes[0].Ports[1].PlannedSwitch+nodes[1].Ports[1].PlannedSwitch)

	nodes[0].Name = "gpu-2"
	plan.Apply(nodes)
	assert.Equal(t, []string{"qfx", ""}, []string{nodes[0].Ports[1].PlannedSwitch, nodes[1].Ports[1].PlannedSwitch}, "an exact name wins")
}

func TestAFileThatIsNoPlan(t *testing.T) {
	for want, text := range map[string]string{
		"no header":              "gpu-1,rail0,leaf-7,Et1\n",
		"lacks the column nic":   "node,interface,switch,port\n",
		"the column port twice":  "node,nic,port,switch,port\n",
		"larger than 16 MiB":     clean + strings.Repeat(" ", maxPlanBytes),
		"more than 250000 rows":  clean + strings.Repeat("x\n", maxPlanRows),
		"save it as CSV, with s": "PK\x03\x04\x14\x00\x06\x00",
	} {
		_, err := ReadPlan(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestMiscabled(t *testing.T) {
	for _, c := range []struct {
		planned string
		want    bool
	}{
		{"LEAF-7 Eth3", false}, {"leaf-7.a.com Ethernet8", false}, {"001c.7300.0007 3", false}, {"leaf-7.a.com#001c73000007 Eth3", false},
		{"leaf-70 Eth3", true}, {"leaf-7.b.com Eth3", true}, {"leaf-7 Ethernet3", true}, {"leaf-7 Eth30", true}, {"leaf-7.a.com#001c73000008 Eth3", true},
	} {
		port := record.Port{Switch: "leaf-7.a.com", ChassisID: "00:1c:73:00:00:07", SwitchPort: "Eth3", SwitchPortAlias: "Ethernet8"}
		switchName, switchPort, _ := strings.Cut(c.planned, " ")
		port.SetPlan(switchName, switchPort)
		assert.Equal(t, c.want, Miscabled(&port), c.planned)
	}
}

func FuzzReadPlan(f *testing.F) {
	f.Add(clean)
	f.Add("t\nnode;nic;switch;port\n\"a\nb\";c;d;e\n\"x")
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := ReadPlan(strings.NewReader(text)); err == nil {
			for _, row := range plan.Apply(twoNodes()) {
				assert.True(t, row.Line > 1 && row.Reason != "", "%+v", row)
			}
		}
	})
}
