// Package filelock makes the processes of one test run take turns.
package filelock

import (
	"fmt"
	"os"
	"syscall"
)

// Lock waits until nobody else holds the lock on a file or folder. The lock ends with its process at the latest.
func Lock(path string) (unlock func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = file.Close() }, nil
}
