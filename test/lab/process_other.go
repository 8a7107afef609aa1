//go:build !linux

package lab

import "syscall"

// childAttributes leaves a child in our process group, where Ctrl-C reaches it. Only Linux has a parent-death signal.
func childAttributes() *syscall.SysProcAttr { return nil }
