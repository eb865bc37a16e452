package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// benchmath's U test gives a two-sided p-value that is off when ties meet
// unequal sizes, and no interval for the change. The gate needs one side and
// an interval, so it works from the distribution of U itself.

// distributionOfU gives the chance that Mann and Whitney's U is no more than u, for two sample
// sizes. It matters only in the lower tail. Ties make the true distribution narrower, so
// ignoring them only makes a test cautious.
func distributionOfU(n, m int) func(u int) float64 {
	const mostCellsForExact = 2500
	if cells := float64(n) * float64(m); cells > mostCellsForExact {
		normal := distuv.Normal{Mu: cells / 2, Sigma: math.Sqrt(cells * float64(n+m+1) / 12)}
		return func(u int) float64 { return normal.CDF(float64(u) + 0.5) }
	}
	cumulative := exactU(min(n, m), max(n, m))
	return func(u int) float64 {
		if u >= len(cumulative) {
			return 1
		}
		return cumulative[u]
	}
}

// exactU expands the Gaussian binomial coefficient, the product over i of
// (1-q^(m+i))/(1-q^i), whose coefficients count the orderings with each U.
// Only the lower half is kept: the upper one would be lost to rounding.
func exactU(n, m int) []float64 {
	p := make([]float64, n*m/2+1)
	p[0] = 1
	for i := 1; i <= n; i++ {
		for u := len(p) - 1; u >= m+i; u-- {
			p[u] -= p[u-m-i]
		}
		for u := i; u < len(p); u++ {
			p[u] += p[u-i]
		}
		for u := range p {
			p[u] *= float64(i) / float64(m+i)
		}
	}
	for u := 1; u < len(p); u++ {
		p[u] += p[u-1]
	}
	return p
}

// Shifts are all the differences Head[j]-Base[i] of two unpaired samples. They are computed on demand,
// not stored. Both samples ascend, and neither is empty.
type Shifts struct{ Base, Head []float64 }

// around counts the differences up to x, and finds the nearest on either side of it.
func (d Shifts) around(x float64) (count int, below, above float64) {
	below, above = math.Inf(-1), math.Inf(1)
	j := 0
	for _, b := range d.Base {
		for j < len(d.Head) && d.Head[j]-b <= x {
			j++
		}
		count += j
		if j > 0 && d.Head[j-1]-b > below {
			below = d.Head[j-1] - b
		}
		if j < len(d.Head) && d.Head[j]-b < above {
			above = d.Head[j] - b
		}
	}
	return count, below, above
}

// nth is the difference with n others below it.
func (d Shifts) nth(n int) float64 {
	from, to := d.Head[0]-d.Base[len(d.Base)-1], d.Head[len(d.Head)-1]-d.Base[0]
	for from < to {
		mid := min(from+(to-from)/2, math.Nextafter(to, from))
		if count, below, above := d.around(mid); count > n {
			to = below
		} else {
			from = above
		}
	}
	return from
}

// Interval is the 95% Hodges–Lehmann interval of the shift from base to head.
func (d Shifts) Interval() (low, high float64) {
	atMost, cells := distributionOfU(len(d.Base), len(d.Head)), len(d.Base)*len(d.Head)
	// u is the greatest whose tail is within Tail.
	u := sort.Search(cells, func(u int) bool { return atMost(u) > Tail }) - 1
	if u < 0 {
		return math.Inf(-1), math.Inf(1)
	}
	return d.nth(u), d.nth(cells - 1 - u)
}

// PAbove is the one-sided p-value of the shift being no more than bound.
func (d Shifts) PAbove(bound float64) float64 {
	upTo, _, _ := d.around(bound)
	under, _, _ := d.around(math.Nextafter(bound, math.Inf(-1)))
	atMost := distributionOfU(len(d.Base), len(d.Head))
	return atMost((upTo + under + 1) / 2)
}

// SamplesToReach is the fewest samples a side whose p-value can be within rate.
func SamplesToReach(rate float64) int {
	n := 1
	for 1/float64(combin.Binomial(2*n, n)) > rate { // the chance that U is zero
		n++
	}
	return n
}
