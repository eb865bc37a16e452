package verdict

import "math"

// The paired test is a test by betting. Start with a wealth of 1, and on each
// pair stake a share of it on x, the pair's slowdown less some bound, clipped
// to ±1. If the true slowdown is that bound, the random order within a pair
// makes x as likely to be negative as positive, whatever the noise, so the bet
// is fair. By Ville's inequality, wealth from fair bets ever reaches k with a
// chance of at most 1/k, so it may be looked at after every pair.

// The best stake depends on the noise, so the wealth is split among several.
// The weights favour those that suit a shared machine. Small stakes keep the
// test able to decide under far worse noise; large ones end a clear case soon.
var (
	stakes  = [...]float64{0.04, 0.12, 0.25, 0.4, 0.6, 0.9}
	weights = wager{0.02, 0.06, 0.27, 0.35, 0.2, 0.1}
)

// A wager is the wealth held at each stake.
type wager [len(stakes)]float64

func (w *wager) bet(x float64) {
	for i, stake := range stakes {
		// Giving wealth away is always fair, and keeps it finite.
		if w[i] *= 1 + stake*x; w[i] > 1e200 {
			w[i] = 1e200
		}
	}
}

func (w *wager) wealth() (sum float64) {
	for _, held := range w {
		sum += held
	}
	return sum
}

// A clipper limits what one disturbed pair can do. It is the slowdown at which
// x reaches 1.
type clipper float64

func clipperFor(threshold float64) clipper { return clipper(min(0.1, 2*threshold)) }

func (c clipper) clip(slowdown float64) float64 {
	x := slowdown / float64(c)
	if x > 1 {
		return 1
	}
	if x < -1 {
		return -1
	}
	return x
}

// wealthAgainst bets on every pair being above bound (side 1) or below it (side -1).
func (c clipper) wealthAgainst(slowdowns []float64, bound, side float64) float64 {
	w := weights
	for _, d := range slowdowns {
		w.bet(side * c.clip(d-bound))
	}
	return w.wealth()
}

// interval gives the slowdown at which the clipped pairs balance, and the
// bounds beyond which every slowdown is ruled out.
func (c clipper) interval(slowdowns []float64) (estimate, low, high float64) {
	balance := func(bound float64) (sum float64) {
		for _, d := range slowdowns {
			sum += c.clip(d - bound)
		}
		return sum
	}
	s := spanOf(slowdowns)
	from, to := s.least-float64(c), s.most+float64(c)
	// With few pairs far apart, the balance is zero over a whole range.
	estimate = (firstTrue(from, to, func(b float64) bool { return balance(b) <= 0 }) +
		firstTrue(from, to, func(b float64) bool { return balance(b) < 0 })) / 2
	if s.constant() {
		estimate = s.least
	}
	if c.wealthAgainst(slowdowns, to, -1) < 1/falsePassRate {
		return estimate, math.Inf(-1), math.Inf(1)
	}
	low = firstTrue(from, to, func(b float64) bool { return c.wealthAgainst(slowdowns, b, 1) < 1/falsePassRate })
	high = firstTrue(from, to, func(b float64) bool { return c.wealthAgainst(slowdowns, b, -1) >= 1/falsePassRate })
	return estimate, low, high
}

// firstTrue finds where a condition that is false at from becomes true.
func firstTrue(from, to float64, holds func(float64) bool) float64 {
	for to-from > 1e-9 {
		if mid := (from + to) / 2; holds(mid) {
			to = mid
		} else {
			from = mid
		}
	}
	return to
}
