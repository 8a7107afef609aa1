//go:build linux

package realnodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	// HubAddress is where pods reach a server that a test has started.
	HubAddress = "172.30.0.1"
	// Switch is the name of the one switch.
	Switch = "leaf-1"
	// Rails is how many NICs each node has.
	Rails = 2
)

// Cluster ends with the hub.
type Cluster struct {
	*lab.Cluster
	Nodes []*Node
}

// Start returns once the nodes are Ready and have the images. The default StorageClass has one volume, on the first node.
func Start(ctx context.Context, images ...Image) (c *Cluster, err error) {
	if err := ip(ctx, run, "link set lo up", "address add "+lab.ServiceAddress+" dev lo",
		"link add br0 up type bridge", "address add "+HubAddress+"/24 dev br0"); err != nil {
		return nil, err
	}
	leaf, err := startHost(ctx, Switch)
	if err != nil {
		return nil, err
	}
	archive := filepath.Join(os.Getenv(dirVariable), "images.tar")
	c = &Cluster{Nodes: []*Node{{number: 1}, {number: 2}}}
	var starting errgroup.Group
	starting.Go(func() (err error) {
		// A node without a kubelet is then not Ready after 20 s, and not 50.
		c.Cluster, err = lab.StartCluster(ctx, lab.ClusterOptions{Kubelets: true, ControllerManagerFlags: []string{"--node-monitor-grace-period=20s"}})
		return err
	})
	starting.Go(func() error { return writeArchive(archive, append(images, pause(), busybox())) })
	if err := starting.Wait(); err != nil {
		return nil, err
	}
	for _, node := range c.Nodes {
		starting.Go(func() error { return node.start(ctx, c.Cluster, leaf, archive) })
	}
	if err := starting.Wait(); err != nil {
		return nil, err
	}
	return c, errors.Join(startLLDPD(leaf), c.addVolume(ctx), c.InstallNetworkCRD(ctx))
}

func startLLDPD(leaf *host) error {
	// lldpd reads it as a user who may not enter the hub's folder.
	const config = "/var/lib/lldpd.conf"
	if err := writeFile(leaf.path(config), "configure system hostname "+Switch+"\nconfigure lldp portidsubtype ifname\nconfigure lldp tx-interval 2\nconfigure lldp tx-hold 30\n"); err != nil {
		return err
	}
	_, err := leaf.start("lldpd", "-d", "-O", config)
	return err
}

// addVolume makes a local one, since a hostPath volume does not get its pod's fsGroup.
func (c *Cluster) addVolume(ctx context.Context) error {
	const path = "/var/lib/volume"
	_, err := c.Apply(ctx, "", fmt.Sprintf(`
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: state}
spec:
  storageClassName: local
  capacity: {storage: 2Gi}
  accessModes: [ReadWriteOnce]
  local: {path: %s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}
`, path, c.Nodes[0].Name))
	return errors.Join(err, os.Mkdir(c.Nodes[0].path(path), 0o755))
}
