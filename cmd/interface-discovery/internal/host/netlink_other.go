//go:build !linux

package host

func linkSourceFor(string) linkSource { return noLinks{} }
