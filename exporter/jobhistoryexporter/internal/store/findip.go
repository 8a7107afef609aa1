package store

import (
	"math"
	"net/netip"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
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

func ipBitsOf(nics record.PackedNICs) (bits int64) {
	for nic := range nics.All() {
		for _, ip := range nic.IPs {
			bits |= ipBits(ip)
		}
	}
	return bits
}

func withIP(holdings []Holding, ip netip.Addr) (found []Outline) {
	for i := range holdings {
		for nic := range holdings[i].NICs.All() {
			if slices.Contains(nic.IPs, ip) {
				found = append(found, holdings[i].Outline)
				break
			}
		}
	}
	return found
}

// OutlinesWithIP gives the holdings that overlap the window and have the address. It looks at every holding of that time.
func (r Reader) OutlinesWithIP(ip netip.Addr, window span.Span) ([]Outline, error) {
	overlapping, err := r.overlapping(window)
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
