//go:build !linux

package lldp

import (
	"errors"
	"io"
	"net"
)

type kernel struct{}

func (kernel) interfaces() ([]net.Interface, error) { return net.Interfaces() }

func (kernel) listen(*net.Interface, bool) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }
