//go:build linux

package realnodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Node is a host with containerd and a kubelet.
type Node struct {
	*host
	number  int
	cluster *lab.Cluster
	leaf    *host
}

// Rail describes one of a node's NICs.
type Rail struct{ Name, MAC, SwitchPort string }

// Rail gives the NIC of that index.
func (n *Node) Rail(index int) Rail {
	return Rail{fmt.Sprint("rail", index), fmt.Sprintf("02:00:00:00:%02x:%02x", n.number, index), fmt.Sprintf("Ethernet%d%d", n.number, index)}
}

func (n *Node) address() string { return fmt.Sprint("172.30.0.1", n.number) }

func (n *Node) podNetwork() string { return fmt.Sprintf("10.244.%d.0/24", n.number) }

func (n *Node) start(ctx context.Context, cluster *lab.Cluster, leaf *host, images string) (err error) {
	if n.host, err = startHost(ctx, fmt.Sprint("gpu-", n.number)); err != nil {
		return err
	}
	n.cluster, n.leaf = cluster, leaf
	if err := n.plugIn(ctx); err != nil {
		return err
	}
	if err := n.startContainerd(ctx); err != nil {
		return err
	}
	if _, err := n.Run(ctx, "ctr", "--namespace", "k8s.io", "images", "import", images); err != nil {
		return err
	}
	return n.StartKubelet(ctx)
}

func (n *Node) plugIn(ctx context.Context) error {
	err := errors.Join(
		ip(ctx, run, fmt.Sprintf("link add %s master br0 up type veth peer name eth0 netns %s", n.Name, n.pid()), "route add "+n.podNetwork()+" via "+n.address()),
		ip(ctx, n.Run, "link set lo up", "link set eth0 up", "address add "+n.address()+"/24 dev eth0", "route add default via "+HubAddress),
	)
	for index := range Rails {
		rail := n.Rail(index)
		err = errors.Join(err,
			ip(ctx, run, fmt.Sprintf("link add %s address %s netns %s type veth peer name %s netns %s", rail.Name, rail.MAC, n.pid(), rail.SwitchPort, n.leaf.pid())),
			ip(ctx, n.Run, "link set "+rail.Name+" up"), n.SetSwitchPort(ctx, index, "up"),
		)
	}
	return err
}

// SetSwitchPort sets the switch's end of a rail's cable up or down.
func (n *Node) SetSwitchPort(ctx context.Context, index int, state string) error {
	return ip(ctx, n.leaf.Run, "link set "+n.Rail(index).SwitchPort+" "+state)
}

func (n *Node) startContainerd(ctx context.Context) error {
	spec, err := n.writeRuntimeSpec(ctx)
	if err != nil {
		return err
	}
	config := n.path("containerd.toml")
	if err := errors.Join(
		writeFile(n.path("cni/multus.conf"), fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "multus", "type": "multus", "kubeconfig": %q, "log": %q,
			"cluster": {"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": %q}}}`,
			n.cluster.Kubeconfig, n.path(attachmentsFile), n.podNetwork())),
		writeFile(config, fmt.Sprintf(`version = 2
# The first would write to /opt, and the second load a kernel module.
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
# A lower score than our own takes CAP_SYS_RESOURCE, which root may lack.
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = %q, conf_dir = %q}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", base_runtime_spec = %q}
`, pause().name, filepath.Join(os.Getenv(dirVariable), "cni"), n.path("cni"), spec)),
	); err != nil {
		return err
	}
	containerd, err := n.host.start("containerd", "--config", config)
	if err != nil {
		return err
	}
	return containerd.WaitReady(ctx, func(ctx context.Context) error {
		_, err := n.Run(ctx, "ctr", "version")
		return err
	})
}

// StartKubelet waits until the node is Ready.
func (n *Node) StartKubelet(ctx context.Context) error {
	var files unix.Rlimit
	config := n.path("kubelet.yaml")
	if err := errors.Join(unix.Getrlimit(unix.RLIMIT_NOFILE, &files), writeFile(config, fmt.Sprintf(`apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
nodeLeaseDurationSeconds: 12
resolvConf: ""
# With these it changes nothing that the machine shares, and needs no CAP_SYS_RESOURCE.
protectKernelDefaults: true
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/volume-plugins
oomScoreAdj: 0
maxOpenFiles: %d
# The machine's disk may be nearly full.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
`, files.Max))); err != nil {
		return err
	}
	kubelet, err := n.host.start("kubelet", "--config", config, "--kubeconfig", n.cluster.Kubeconfig, "--node-ip", n.address())
	if err != nil {
		return err
	}
	return kubelet.WaitReady(ctx, func(ctx context.Context) error {
		node, err := n.cluster.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return errors.New(n.Name + " is not Ready")
		}
		return err
	})
}

// StopKubelet kills it. The containers run on.
func (n *Node) StopKubelet(ctx context.Context) error {
	_, err := n.Run(ctx, "busybox", "killall", "-KILL", "kubelet")
	return err
}

// KillSandbox ends a pod's pause container, so that the kubelet makes a new sandbox with new NICs.
func (n *Node) KillSandbox(ctx context.Context, pod *corev1.Pod) error {
	id, err := n.Run(ctx, "ctr", "--namespace", "k8s.io", "containers", "list", "--quiet",
		fmt.Sprintf(`labels."io.cri-containerd.kind"==sandbox,labels."io.kubernetes.pod.uid"==%s`, pod.UID))
	if err == nil {
		_, err = n.Run(ctx, "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", "KILL", strings.TrimSpace(id))
	}
	return err
}

const attachmentsFile = "attachments"

// Attachment is a NIC that a pod has had, by the CNI plugin's own record.
type Attachment struct {
	MAC string
	// Detached is zero while the pod has it.
	Attached, Detached time.Time
}

// Attachments gives those of a pod's fabric networks, oldest first.
func (n *Node) Attachments(pod string) (attachments []Attachment, err error) {
	log, err := os.ReadFile(n.path(attachmentsFile))
	for line := range strings.Lines(string(log)) {
		var command, name, mac string
		var at int64
		if _, err := fmt.Sscan(line, &at, &command, &name, &mac); err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		i := slices.IndexFunc(attachments, func(a Attachment) bool { return a.MAC == mac && a.Detached.IsZero() })
		if name == pod && command == "ADD" {
			attachments = append(attachments, Attachment{MAC: mac, Attached: time.Unix(0, at)})
		} else if name == pod && i >= 0 {
			attachments[i].Detached = time.Unix(0, at)
		}
	}
	return attachments, err
}
