package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// benchmath's U test gives a two-sided p-value that is off when ties meet
// unequal sizes, and no interval for the change. The gate needs one side and
// an interval, so it works from the distribution of U itself.

// A uDistribution is that of Mann and Whitney's U for two sample sizes, without
// ties. Ties make the true distribution narrower, so ignoring them only makes a test cautious.
type uDistribution struct {
	cumulative []float64 // exact; nil for large samples, which use the normal approximation
	normal     distuv.Normal
}

var uDistributions sync.Map // [2]int → *uDistribution

func distributionOfU(n, m int) *uDistribution {
	sizes := [2]int{min(n, m), max(n, m)}
	if d, ok := uDistributions.Load(sizes); ok {
		return d.(*uDistribution)
	}
	cells := float64(n) * float64(m)
	d := &uDistribution{normal: distuv.Normal{Mu: cells / 2, Sigma: math.Sqrt(cells * float64(n+m+1) / 12)}}
	if cells <= 2500 {
		d.cumulative = exactU(sizes[0], sizes[1])
	}
	uDistributions.Store(sizes, d)
	return d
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

// atMost is the chance that U is no more than u. It matters only in the lower tail.
func (d *uDistribution) atMost(u int) float64 {
	switch {
	case d.cumulative == nil:
		return d.normal.CDF(float64(u) + 0.5)
	case u >= len(d.cumulative):
		return 1
	}
	return d.cumulative[u]
}

// critical is the greatest u whose tail is within rate, or -1.
func (d *uDistribution) critical(rate float64) int {
	if d.cumulative == nil {
		return max(-1, int(math.Floor(d.normal.Quantile(rate)-0.5)))
	}
	above, _ := slices.BinarySearch(d.cumulative, math.Nextafter(rate, 1))
	return above - 1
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
	u := distributionOfU(len(d.Base), len(d.Head)).critical(Tail)
	if u < 0 {
		return math.Inf(-1), math.Inf(1)
	}
	return d.nth(u), d.nth(len(d.Base)*len(d.Head) - 1 - u)
}

// PAbove is the one-sided p-value of the shift being no more than bound.
func (d Shifts) PAbove(bound float64) float64 {
	upTo, _, _ := d.around(bound)
	under, _, _ := d.around(math.Nextafter(bound, math.Inf(-1)))
	return distributionOfU(len(d.Base), len(d.Head)).atMost((upTo + under + 1) / 2)
}

// SamplesToReach is the fewest samples a side whose p-value can be within rate.
func SamplesToReach(rate float64) int {
	n := 1
	for distributionOfU(n, n).atMost(0) > rate {
		n++
	}
	return n
}
