package host

import "github.com/safchain/ethtool"

// StatisticsFor gives the function that reads a driver's statistics, which takes no privileges. It gives nil for a tree that is not a live sysfs.
func StatisticsFor(root string) func(name string) (map[string]uint64, error) {
	if !isLive(root) {
		return nil
	}
	// Each call takes over a megabyte, so only two run at once. One NIC that hangs then leaves a turn for the others.
	turns := make(chan struct{}, 2)
	return func(name string) (map[string]uint64, error) {
		turns <- struct{}{}
		defer func() { <-turns }()
		return ethtool.Stats(name)
	}
}
