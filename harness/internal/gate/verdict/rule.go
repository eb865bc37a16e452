package verdict

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

const (
	// falseAlarmRate bounds the chance that unchanged code gets a regression
	// anywhere in a report.
	falseAlarmRate = 0.01
	// falsePassRate bounds the chance that one benchmark passes although it is
	// slower by the threshold.
	falsePassRate = stats.Tail
)

// DefaultThreshold is the smallest slowdown that must be caught, unless a rule says otherwise.
const DefaultThreshold = 0.05

// A Rule says which slowdowns matter.
type Rule struct {
	Threshold float64 // a fraction: 0.05 is 5%
	Accept    []Acceptance
	// TimeAndCounts lets only wall time and exact counts decide a paired
	// experiment. Other units are reported as unjudged.
	TimeAndCounts bool
}

// An Acceptance lets the benchmarks that match be slower, up to a bound.
type Acceptance struct {
	Pattern *regexp.Regexp
	Bound   float64 // a fraction, or +Inf
}

// ParsePercent reads "5%" as 0.05. It refuses a bare number, which could mean either.
func ParsePercent(text string) (float64, error) {
	number, ok := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !ok || err != nil || !(percent > 0) || math.IsInf(percent, 0) {
		return 0, fmt.Errorf("%q is not a percentage above zero, such as 5%%", text)
	}
	return percent / 100, nil
}

// Percent is the inverse of [ParsePercent].
func Percent(fraction float64) string {
	return strconv.FormatFloat(fraction*100, 'g', 12, 64) + "%"
}

// acceptanceText ends the expression at the first "=BOUND" that is followed by the end of a word.
var acceptanceText = regexp.MustCompile("^(.*?)=(any|[^=\\s%]+ *%)(?:$|[\\s`]|[,;.:](?:$|\\s))")

// ParseAcceptance reads "REGEXP=15%" or "REGEXP=any", which a reason may follow.
// The expression may itself hold "=".
func ParseAcceptance(text string) (Acceptance, error) {
	m := acceptanceText.FindStringSubmatch(text)
	if m == nil {
		return Acceptance{}, fmt.Errorf("%q has no bound; write REGEXP=15%%", text)
	}
	pattern, err := regexp.Compile(m[1])
	if err != nil {
		return Acceptance{}, err
	}
	if m[2] == "any" {
		return Acceptance{pattern, math.Inf(1)}, nil
	}
	bound, err := ParsePercent(m[2])
	return Acceptance{pattern, bound}, err
}

func (a Acceptance) String() string {
	if math.IsInf(a.Bound, 1) {
		return a.Pattern.String() + "=any"
	}
	return a.Pattern.String() + "=" + Percent(a.Bound)
}

// limits are what a rule means for one benchmark. Each is a slowdown: a logarithm of head over base.
type limits struct {
	threshold float64
	accepted  float64 // zero without an acceptance

	ruleOut      float64 // a pass must be shown to be below this
	passEstimate float64 // and have an estimate no higher than this
	exceed       float64 // a regression must be shown to be above this
	failEstimate float64 // and have an estimate no lower than this
}

func (r Rule) limits(id ID) limits {
	l := limits{threshold: math.Log1p(r.Threshold)}
	for _, a := range r.Accept {
		if a.Pattern.MatchString(id.Name) || a.Pattern.MatchString("Benchmark"+id.Name) || a.Pattern.MatchString(id.Qualified()) {
			l.accepted = max(l.accepted, math.Log1p(a.Bound))
		}
	}
	// A pass must rule out the accepted bound plus the threshold. Ruling out the bound itself would
	// take for ever when the slowdown is just under it.
	l.ruleOut = l.accepted + l.threshold
	l.passEstimate = max(l.accepted, l.threshold)
	l.exceed = l.accepted
	l.failEstimate = max(l.accepted, math.Log1p(r.Threshold/2))
	return l
}

// passed names the kind of pass, given the estimate and its upper bound.
func (l limits) passed(estimate, high float64) Verdict {
	switch {
	case l.accepted > 0 && high >= l.threshold && estimate > 0:
		return Accepted
	case high < 0 && estimate <= -l.threshold/2:
		return Improvement
	}
	return Pass
}

// exact judges a count that needs no statistics: any worsening is a regression.
// But if only some iterations changed (partial), the threshold applies.
func (l limits) exact(u unit, base, head float64, partial bool) Verdict {
	worse := (head - base) * u.sign
	switch {
	case worse == 0, math.Abs(worse) < u.resolution, partial && math.Abs(u.slowdown(base, head)) < l.threshold:
		return Pass
	case worse < 0:
		return Improvement
	case l.accepted > 0 && u.slowdown(base, head) <= l.accepted+1e-12:
		return Accepted
	}
	return Regression
}
