package eventlog

import (
	"regexp"
	"strconv"
	"strings"
)

// maxPlanDepth bounds the stack. Deeper nodes are skipped.
const maxPlanDepth = 2000

// An exchange is a query plan's node for a shuffle.
type exchange struct {
	// metrics are the accumulators that tie it to its map tasks.
	metrics      []int64
	partitioning string
	partitions   int
	// read is the adaptive node above it, such as "AQEShuffleRead coalesced and skewed".
	read string
}

// isAdaptiveRead matches AQEShuffleRead, its old name CustomShuffleReader, and plug-ins' versions of both.
func isAdaptiveRead(operator string) bool { return strings.Contains(operator, "ShuffleRead") }

// plan collects the exchanges under a node. Spark writes a node's name and text before its children and metrics.
func (s *scanner) plan(found *[]*exchange, read string, depth int) {
	var name string
	var x *exchange
	for key := range s.fields {
		switch {
		case string(key) == "nodeName":
			name = s.string()
		case string(key) == "simpleString" && isAdaptiveRead(name):
			read = s.string()
		case string(key) == "simpleString" && strings.Contains(name, "Exchange"):
			if x = parseExchange(s.string()); x != nil && len(*found) < maxListed {
				x.read, read = read, ""
				*found = append(*found, x)
			}
		case string(key) == "children" && depth < maxPlanDepth:
			for range s.elements {
				s.plan(found, read, depth+1)
			}
		case string(key) == "metrics" && x != nil:
			for range s.elements {
				if m := s.sqlMetric(); m.kind != otherMetric && len(x.metrics) < len(metricKinds) {
					x.metrics = append(x.metrics, m.id)
				}
			}
		default:
			s.skip()
		}
	}
}

var (
	// exchangeText tells a shuffle from a broadcast or a reuse, by the partitioning that follows the node's name.
	exchangeText = regexp.MustCompile(`^\w+ (\w*(?i:partition).*)`)
	// partitionCount matches the end of hashpartitioning(key#1L, 200) and of gpuhashpartitioning(key#1L, 200, Murmur3Mode).
	partitionCount = regexp.MustCompile(`[( ](\d{1,7})(?:, [A-Z]\w*)?\)$`)
)

// parseExchange reads "Exchange hashpartitioning(key#1L, 200), ENSURE_REQUIREMENTS, [plan_id=7]", or returns nil.
func parseExchange(text string) *exchange {
	match := exchangeText.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	x := &exchange{partitioning: strings.Clone(firstArgument(match[1]))}
	if count := partitionCount.FindStringSubmatch(x.partitioning); count != nil {
		x.partitions, _ = strconv.Atoi(count[1]) // it is a few digits
	} else if strings.Contains(strings.ToLower(x.partitioning), "singlepartition") {
		x.partitions = 1
	}
	return x
}

// firstArgument cuts text at its first comma outside parentheses.
func firstArgument(text string) string {
	depth := 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			return text[:i]
		}
	}
	return text
}
