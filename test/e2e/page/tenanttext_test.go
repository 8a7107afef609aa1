//go:build browser

package page_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	const (
		markup     = `"'></title><script>document.title=1</script><img src=x onerror=document.title=2>&at=x#{{.}}`
		switchName = `</text><b>leaf`
		switchPort = `"><i>Et1`
	)
	// With no space to break it at, the longest name also tries the layout.
	name := markup + strings.Repeat("W", 253-len(markup))

	f := startFabric(t, 0, 0)
	f.SetNodeState(lab.NodeInterfaceState, nodeName(1), lab.NIC{Name: "<u>rail0", MAC: labtest.MAC(1), LLDP: lab.Heard(switchName, switchPort)})
	f.waitForNode(1)
	job := lab.NewJob("renamed", 1)
	job.Annotations = map[string]string{"fabric-jobs/name": name}
	job = f.CreatePlayedJob(job)
	f.addPod(job, 1, labtest.MAC(1))
	f.waitForNICs(job, 1)
	fullName := f.Namespace + "/" + name

	b := openPage(t, f.Collector.APIURL())
	expect := func(view, selector, want string) {
		t.Helper()
		assert.Equal(t, want, b.text(selector), view)
		assert.Empty(t, b.texts("script, b, i, u, main img, [onerror]"), view)
		b.checkLayout("markup-" + view)
	}
	expect("front", "#jobs td:first-child a", fullName)

	b.click("#jobs", markup)
	expect("job", "h1", fullName)
	assert.Equal(t, fullName+" · Fabric jobs", b.text("head title"))

	b.click("#fabric", switchName+":"+switchPort)
	expect("port", "h1", switchName+":"+switchPort)
	assert.Equal(t, []string{fullName}, b.texts(holders))

	require.Equal(t, http.StatusOK, b.search(name, ""))
	assert.Equal(t, fullName, b.text("h1"))

	assert.Equal(t, http.StatusNotFound, b.search(markup, ""))
	expect("unknown-name", "h1", "Nothing has that name")
	assert.Equal(t, markup, b.searchText())
}
