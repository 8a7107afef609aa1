package model

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// cluster plays the users, controllers, kubelets and agents. It writes their objects to the API server, whether or not
// the collector is up, and remembers all that was ever true. A change that cannot happen now reports false and does nothing.
type cluster struct {
	api *apisim.Server
	// workloads keeps the deleted ones too.
	workloads []*workload
	nodes     []*node
	serial    int
	// handsOver lets a VF go from an open run to another workload.
	handsOver bool
	// multusFails lets a pod run without its network status.
	multusFails bool
	// err holds the writes that the API server refused.
	err error
}

func newCluster(handsOver, multusFails bool) *cluster {
	c := &cluster{api: apisim.New(jobGVK, jobSetGVK, trainingGVK, deploymentGVK, replicaSetGVK, nodeStateGVK), handsOver: handsOver, multusFails: multusFails}
	for i := range 3 {
		c.addNode(fmt.Sprint("gpu-", i), cable{switchName: "leaf-1", port: fmt.Sprintf("Ethernet%d/1", i+1)})
	}
	return c
}

func (c *cluster) nextSerial() int {
	c.serial++
	return c.serial
}

func (c *cluster) newMAC() string {
	serial := c.nextSerial()
	return fmt.Sprintf("02:00:00:00:%02x:%02x", serial/256, serial%256)
}

func (c *cluster) put(object apisim.Object)    { c.err = errors.Join(c.err, c.api.Put(object)) }
func (c *cluster) delete(object apisim.Object) { c.err = errors.Join(c.err, c.api.Delete(object)) }

// never is later than any history.
var never = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// interval is the time for which something was true. It ends at never while it still is.
type interval struct{ from, until time.Time }

func fromNow() interval { return interval{time.Now(), never} }

func (i interval) open() bool { return i.until.Equal(never) }

func (i interval) has(at time.Time) bool { return !at.Before(i.from) && at.Before(i.until) }

// close ends the interval now, unless it has ended before.
func (i *interval) close() { i.until = earlier(i.until, time.Now()) }

func (i interval) intersect(other interval) interval {
	return interval{later(i.from, other.from), earlier(i.until, other.until)}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// wholeSeconds gives a time as Kubernetes stores it.
func wholeSeconds(at time.Time) time.Time { return at.Truncate(time.Second) }

func pick[T any](choice int, options ...T) T { return options[choice%len(options)] }

func filter[S ~[]T, T any](items S, keep func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func last[T any](items []T) T { return items[len(items)-1] }
