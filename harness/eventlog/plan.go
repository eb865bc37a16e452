package eventlog

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	// The node by which adaptive execution reads a shuffle, and its name before Spark 3.2.
	adaptiveRead, oldAdaptiveRead = "AQEShuffleRead", "CustomShuffleReader"
	// maxPlanDepth bounds the stack. Deeper nodes are skipped.
	maxPlanDepth = 2000
)

// An exchange is a query plan's node for a shuffle.
type exchange struct {
	// sizeMetric is the accumulator that ties it to its map tasks.
	sizeMetric   int64
	partitioning string
	partitions   int
	// read is the adaptive node above it, such as "AQEShuffleRead coalesced and skewed".
	read string
}

// plan collects the exchanges under a node. Spark writes a node's name before its children.
func (s *scanner) plan(found *[]exchange, read string, depth int) {
	var name, text string
	for key := range s.fields {
		switch {
		case string(key) == "nodeName":
			name = s.string()
		case string(key) == "simpleString" && name == "Exchange":
			text = s.string()
		case string(key) == "simpleString" && (name == adaptiveRead || name == oldAdaptiveRead):
			read = s.string()
		case string(key) == "children" && depth < maxPlanDepth:
			below := read
			if name == "Exchange" {
				below = ""
			}
			for range s.elements {
				s.plan(found, below, depth+1)
			}
		case string(key) == "metrics" && name == "Exchange":
			for range s.elements {
				if id, ok := s.sizeMetric(); ok && len(*found) < maxListed {
					*found = append(*found, newExchange(id, text, read))
				}
			}
		default:
			s.skip()
		}
	}
}

func (s *scanner) sizeMetric() (id int64, ok bool) {
	for key := range s.fields {
		switch string(key) {
		case "name":
			ok = string(s.raw()) == sqlSizeMetric
		case "accumulatorId":
			id = s.int()
		default:
			s.skip()
		}
	}
	return id, ok
}

// exchangeText matches the start of "Exchange hashpartitioning(key#1L, 200), ENSURE_REQUIREMENTS, [plan_id=7]".
var exchangeText = regexp.MustCompile(`^Exchange (SinglePartition|\w+\((?:.*, )?(\d{1,7})\))`)

func newExchange(sizeMetric int64, text, read string) exchange {
	e := exchange{sizeMetric: sizeMetric, read: read}
	if match := exchangeText.FindStringSubmatch(text); match != nil {
		e.partitioning, e.partitions = strings.Clone(match[1]), 1
		if match[2] != "" {
			e.partitions, _ = strconv.Atoi(match[2]) // it is a few digits
		}
	}
	return e
}
