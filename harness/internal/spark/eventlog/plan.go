package eventlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxNodeText is how much of a node's description is kept.
const maxNodeText = 4 << 10

// An exchange is a query plan's node for a shuffle.
type exchange struct {
	// metrics are the ids of the accumulators that tie it to its map tasks.
	metrics      []int64
	partitioning string
	partitions   int
	// read describes the adaptive node that reads it, if one does, such as "AQEShuffleRead coalesced and skewed".
	read string
	// readKnown is set at the nearest adaptive read or exchange above it. Nodes higher than that read something else.
	readKnown bool
}

// isAdaptiveRead matches AQEShuffleRead, its old name CustomShuffleReader, and plug-ins' versions of both.
func isAdaptiveRead(op operator) bool { return strings.Contains(string(op), "ShuffleRead") }

// A plan is the exchanges at or under one node of a query plan, from the top down. The other nodes are not kept.
type plan []*exchange

func (p *plan) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var node struct {
		Name     string     `json:"nodeName"`
		Text     string     `json:"simpleString"`
		Children list[plan] `json:"children"`
		Metrics  sqlMetrics `json:"metrics"`
	}
	if err := json.UnmarshalDecode(dec, &node); err != nil {
		return err
	}
	below, text := slices.Concat(node.Children...), node.Text[:min(len(node.Text), maxNodeText)]
	if isAdaptiveRead(operator(node.Name)) {
		below.setRead(strings.Clone(text))
	} else if x := parseExchange(node.Name, text); x != nil {
		for _, m := range node.Metrics[:min(len(node.Metrics), len(metricKinds))] {
			x.metrics = append(x.metrics, m.id)
		}
		below.setRead("")
		below = slices.Insert(below, 0, x)
	}
	*p = below[:min(len(below), maxListed)]
	return nil
}

func (p plan) setRead(read string) {
	for _, x := range p {
		if !x.readKnown {
			x.read, x.readKnown = read, true
		}
	}
}

var (
	// exchangeText tells a shuffle from a broadcast or a reuse, by the partitioning that follows the node's name.
	exchangeText = regexp.MustCompile(`^\w+ (\w*(?i:partition).*)`)
	// partitionCount matches the end of hashpartitioning(key#1L, 200) and of gpuhashpartitioning(key#1L, 200, Murmur3Mode).
	partitionCount = regexp.MustCompile(`[( ](\d{1,7})(?:, [A-Z]\w*)?\)$`)
)

// parseExchange reads a text such as "Exchange hashpartitioning(key#1L, 200), ENSURE_REQUIREMENTS, [plan_id=7]".
// It returns nil for a node that is no shuffle.
func parseExchange(name, text string) *exchange {
	if !strings.Contains(name, "Exchange") {
		return nil
	}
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
