//go:build !linux

package host

import "context"

func watchLinks(context.Context, func()) error { return nil }

func linkSourceFor(string) linkSource { return noLinks{} }
