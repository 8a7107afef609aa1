//go:build browser

package page_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func TestJobOf2048Pods(t *testing.T) {
	t.Parallel()
	const pods = 2048
	f := startFabric(t, pods/rails, 32)
	job := f.CreatePlayedJob(lab.NewJob("large", pods))
	f.inParallel(pods, func(i int) error {
		node, rail := i/rails+1, i%rails
		_, err := f.runPod(job, fmt.Sprint("large-", i), node, vfMAC(node, rail))
		return err
	})
	f.waitForNICs(job, pods)

	b := openPage(t, f.Collector.APIURL())
	b.click("#jobs", "large")
	assert.Contains(t, b.text(".facts"), "Nodes 256 NICs 2,048 Switches 64")
	assert.Less(t, call[int](b, `() => document.querySelectorAll('*').length`), 3000, "elements in the view")
	b.checkLayout("large-job")

	// The last node can be reached by links,
	b.click("#fabric", "Next")
	b.click("#fabric figure:last-child", "more nodes")
	assert.Len(t, b.texts(drawnNodes), 32)
	assert.Contains(t, b.texts(drawnNodes), "gpu-256")
	b.checkLayout("large-job-group")
	b.click("#nics .pager", "64")
	assert.Contains(t, b.text("#nics tr:last-child:has(td)"), vfMAC(256, 7))

	// and any one by the filter.
	b.enter("filter", "leaf-30.dc1:Ethernet4/1")
	assert.Equal(t, []string{"gpu-100"}, b.texts(drawnNodes))
	assert.Contains(t, b.text("#nics tbody tr"), vfMAC(100, 5))
	b.click("#fabric", "leaf-30")
	assert.Equal(t, []string{f.Namespace + "/large"}, b.texts(holders))
	assert.Contains(t, b.text("#holders"), "32 NICs")
}
