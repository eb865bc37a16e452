package generate

import (
	"math"

	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
)

// A zipf draws k from 1..n with a chance in proportion to k^-s, exactly and in
// constant memory, by rejection-inversion (Hörmann and Derflinger, 1996): draw x
// under the curve x^-s, round it to k, and keep it if it fell in the last k^-s
// of the area that rounds to k.
type zipf struct {
	n, s      float64
	low, span float64 // the area that is drawn from
	squeeze   float64 // an x at most this far below its k is always kept
}

// maxExponent is an exponent past which a second key is too rare for 53 random
// bits to draw; the formulas would only lose their precision.
const maxExponent = 64

func newZipf(n uint64, s float64) *zipf {
	z := &zipf{n: float64(n), s: min(s, maxExponent)}
	z.low = z.area(1.5) - 1
	z.span = z.area(z.n+0.5) - z.low
	if z.squeeze = 2 - z.inverse(z.area(2.5)-math.Pow(2, -z.s)); !(z.squeeze > 0) {
		z.squeeze = 0
	}
	return z
}

// area is the integral of x^-s from 1 to x.
func (z *zipf) area(x float64) float64 {
	if z.s == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.s)*math.Log(x)) / (1 - z.s)
}

func (z *zipf) inverse(area float64) float64 {
	if z.s == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p(max((1-z.s)*area, -1)) / (1 - z.s))
}

// draw returns k-1.
func (z *zipf) draw(r *splitmix.Stream) uint64 {
	for {
		area := z.low + r.Float()*z.span
		if area < z.low+1 {
			return 0
		}
		x := z.inverse(area)
		k := min(max(math.Floor(x+0.5), 1), z.n)
		if k-x <= z.squeeze || area >= z.area(k+0.5)-math.Pow(k, -z.s) {
			return uint64(k) - 1
		}
	}
}
