// Package realnodes is a cluster of two nodes with real kubelets and containerd, whose NICs are cabled to a real lldpd.
//
// It needs root, and Linux with cgroup v1. Main runs the tests in the hub: a host of their own, with the control plane.
// The nodes and the switch are hosts within it. No route leads to the machine's network, and the hub's end ends them all.
//
//	hub 172.30.0.1 -- br0 -- gpu-N 172.30.0.1N, with its pods in 10.244.N.0/24
//	gpu-N railR ------------ leaf-1 EthernetN/R
//
// Two things are not real. The plugin in multus/ stands in for Multus, and the NICs are veths with a made-up PCI device.
package realnodes
