//go:build !linux

package lab

import "errors"

// FillDisk needs Linux.
func (*Process) FillDisk() (makeRoom func() error, err error) {
	return nil, errors.New("only Linux can limit the files of another process")
}
