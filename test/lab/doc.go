// Package lab runs the product on one machine, for the demo, the end-to-end tests and the benchmark.
//
// A [Cluster] is a real etcd, kube-apiserver and kube-controller-manager, and a [Collector] is the
// built binary with the shipped configuration. No container runs: a [Kubelet] writes what the
// kubelet and Multus would. Every server listens on loopback only. Tests use the lab through
// package labtest.
package lab
