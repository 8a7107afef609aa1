package lab

import "golang.org/x/sys/unix"

// FillDisk makes each of the process's writes to a file fail, those to its log too, until makeRoom is called.
func (p *Process) FillDisk() (makeRoom func() error, err error) {
	var usual unix.Rlimit
	if err := unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, nil, &usual); err != nil {
		return nil, err
	}
	makeRoom = func() error { return unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &usual, nil) }
	return makeRoom, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil)
}
