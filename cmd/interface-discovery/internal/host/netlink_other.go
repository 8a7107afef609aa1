//go:build !linux

package host

import "context"

func watchLinks(context.Context, func()) error { return nil }

func linkSourceFor(string) linkSource { return noLinks{} }

// StatisticsFor gives nil, as only Linux has ethtool.
func StatisticsFor(string) func(name string) (map[string]uint64, error) { return nil }
