package span

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The instants 0 to 63 are the bits of a number, whose operators are the truth.
func bitsOf(t *testing.T, set Set) (bits uint64) {
	for i, s := range set {
		require.True(t, !s.Empty() && (i == 0 || set[i-1].Until < s.Since), "%v is not in order", set)
		bits |= 1<<s.Until - 1<<s.Since
	}
	return bits
}

func TestSetsAgreeWithBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	one := func() Span {
		since := Instant(random.IntN(50))
		return Of(since, since+Instant(random.IntN(12)))
	}
	for range 2000 {
		a, b, s := Union(one(), one(), one(), one()), Union(one(), one(), one()), one()
		x, y, z := bitsOf(t, a), bitsOf(t, b), bitsOf(t, Union(s))
		require.Equal(t, x|y, bitsOf(t, a.With(b...)))
		require.Equal(t, x&^y, bitsOf(t, a.Without(b...)))
		require.Equal(t, x&y, bitsOf(t, a.Intersect(b)))
		require.Equal(t, x&z == z, a.Covers(s))
		require.Equal(t, x&z != 0, a.Overlaps(s))
	}
}
