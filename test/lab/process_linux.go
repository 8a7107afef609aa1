package lab

import "syscall"

// childAttributes ties a child's life to ours, and keeps Ctrl-C from it so that we can stop things in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
