// Package infiniband follows jobs to their InfiniBand switch ports. The agent reads a made-up sysfs, and Debian's ibnetdiscover maps a
// fabric that ibsim plays. Its tests need the tag infiniband.
package infiniband
