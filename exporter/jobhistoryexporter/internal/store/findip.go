package store

import (
	"math"
	"net/netip"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

// This file finds holdings by an IP address. An index would have nearly a row for each NIC that was ever held, and would take a third
// of the history's room. So each holding has a Bloom filter, which spares a search from unpacking more than a few in a hundred.

func ipBits(ip netip.Addr) (bits int64) {
	const bitsOfAnIP, bitsOfAPlace = 4, 6
	for i := range bitsOfAnIP {
		bits |= 1 << (hashIP(ip) >> (i * bitsOfAPlace) & (1<<bitsOfAPlace - 1))
	}
	return bits
}

// ips gives the pod's own address, and those of its NICs.
func (h *Holding) ips() (ips []netip.Addr) {
	if ip, err := netip.ParseAddr(h.PodIP); err == nil {
		ips = append(ips, ip)
	}
	for nic := range h.NICs.All() {
		ips = append(ips, nic.IPs...)
	}
	return ips
}

func (h *Holding) ipBits() (bits int64) {
	for _, ip := range h.ips() {
		bits |= ipBits(ip)
	}
	return bits
}

func withIP(holdings []Holding, ip netip.Addr) (found []Outline) {
	for i := range holdings {
		if slices.Contains(holdings[i].ips(), ip) {
			found = append(found, holdings[i].Outline)
		}
	}
	return found
}

// OutlinesWithIP gives the holdings that overlap the window and have the address. It looks at every holding of that time.
func (r Reader) OutlinesWithIP(ip netip.Addr, window span.Span) ([]Outline, error) {
	overlapping, err := r.holdingsOverlapping(window)
	if err != nil {
		return nil, err
	}
	holdings, err := r.holdings("WHERE"+overlapping+"AND ip_bits & $3 = $3", window.Since, window.Until, ipBits(ip))
	return withIP(holdings, ip), err
}

// LatestWithIP gives a few of the holdings with the address that are open or ended last. If there is none, it has looked at every holding.
func (r Reader) LatestWithIP(ip netip.Addr) ([]Outline, error) {
	found, err := r.OutlinesWithIP(ip, (span.Forever - 1).Span())
	for until, id := span.Forever, HoldingID(math.MinInt64); found == nil && err == nil; {
		var some []Holding
		some, err = r.holdings("WHERE until <= $1 AND until < "+forever+" AND (until < $1 OR id < $2) AND ip_bits & $3 = $3 ORDER BY until DESC, id DESC LIMIT $4",
			until, id, ipBits(ip), rowsInAStep)
		if found = withIP(some, ip); len(some) < rowsInAStep {
			break
		}
		until, id = some[len(some)-1].Until, some[len(some)-1].ID
	}
	return found, err
}
