//go:build linux

package realnodes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// writeRuntimeSpec has every container see the rails as PCI devices, which veths are not. The chart's agent can then run as it is.
func (n *Node) writeRuntimeSpec(ctx context.Context) (path string, err error) {
	text, err := run(ctx, "ctr", "oci", "spec")
	if err != nil {
		return "", err
	}
	var spec map[string]any
	if err := errors.Join(json.Unmarshal([]byte(text), &spec), n.writeDevices()); err != nil {
		return "", err
	}
	// The runtime sets these from the pod, and would keep ctr's.
	process := spec["process"].(map[string]any)
	delete(process, "rlimits")
	delete(process, "noNewPrivileges")
	for _, dir := range []string{"/sys/class/net", "/sys/bus/pci/devices"} {
		spec["mounts"] = append(spec["mounts"].([]any), map[string]any{"destination": dir, "source": n.path(dir), "type": "bind", "options": []string{"rbind", "ro"}})
	}
	content, err := json.Marshal(spec)
	path = n.path("spec.json")
	return path, errors.Join(err, writeFile(path, string(content)))
}

// writeDevices makes links that pass through each veth's real folder, so that a NIC vanishes when a pod takes it.
func (n *Node) writeDevices() (err error) {
	for index := range Rails {
		name, address := n.Rail(index).Name, fmt.Sprintf("0000:%02x:00.0", 0x30+index)
		veth, netdev, device := "/sys/devices/virtual/net/"+name, n.path("/sys/class/net/"+name), n.path("/sys/bus/pci/devices/"+address)
		for _, attribute := range []string{"address", "type", "ifindex", "uevent", "carrier", "operstate", "flags", "speed", "carrier_up_count", "carrier_down_count", "statistics"} {
			err = errors.Join(err, link(veth+"/"+attribute, filepath.Join(netdev, attribute)))
		}
		err = errors.Join(err,
			link(veth+"/../../../../bus/pci/devices/"+address, filepath.Join(netdev, "device")),
			link("/sys/bus/pci", filepath.Join(device, "subsystem")),
			os.MkdirAll(filepath.Join(device, "infiniband", fmt.Sprint("mlx5_", index)), 0o755),
		)
	}
	return err
}
