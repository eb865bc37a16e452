// Package faults injects seeded faults into a job: broken connections, failed
// tasks and failing disks. It is what `bench run --faults` uses.
//
// [Parse] reads a [Spec], in the syntax of that flag. [Spec.Inject] wraps an
// implementation and its configuration, which you then run with package engine.
// The [Tally] counts the faults that were injected:
//
//	spec, err := faults.Parse("reset=1%,fail=2%,seed=7")
//	...
//	impl, config, tally := spec.Inject(impl, config)
//	result, err := engine.Run(ctx, impl, config, inputs, output)
//	fmt.Println(tally.Total(), "faults,", result.Metrics.Retries, "retries")
//
// The engine retries what fails, so the job should still give the right answer. If
// an injected task or file error uses up its attempts, the error wraps [ErrInjected].
package faults

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/intercept"
)

// A faultKind is a type of fault.
type faultKind int

// The first three are injected into a share of the blocks that cross the network.
const (
	// kindReset ends the block's connection.
	kindReset = faultKind(intercept.Reset)
	// kindStall leaves the connection open, and passes nothing more.
	kindStall = faultKind(intercept.Stall)
	// kindCorrupt flips one bit on its way.
	kindCorrupt = faultKind(intercept.Corrupt)
	// kindFail ends a share of the attempts at tasks, midway or when their work is done.
	kindFail faultKind = iota
	// kindRot flips one byte in a share of the writes to files.
	kindRot
	// kindIO fails a share of the opens, reads and writes of files.
	kindIO

	kinds = iota
)

var names = [kinds]string{"reset", "stall", "corrupt", "fail", "rot", "io"}

// defaultPeerTimeout is short, since each stall makes the job wait that long.
const defaultPeerTimeout = 250 * time.Millisecond

// A Spec says how often each kind of fault is injected. The zero Spec has none.
type Spec struct {
	percent [kinds]float64 // from 0 to 100
	seed    uint64
	// timeout is the job's peer timeout under network faults; 0 is the default.
	timeout time.Duration
}

// Parse reads a list such as "reset=1%,stall=0.5%,seed=7,timeout=1s". The empty
// text and "none" are the zero Spec.
func Parse(text string) (s Spec, err error) {
	if text = strings.ToLower(strings.TrimSpace(text)); text == "" || text == "none" {
		return s, nil
	}
	var seen []string
	for item := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(item, "=")
		if key = strings.TrimSpace(key); slices.Contains(seen, key) {
			return Spec{}, fmt.Errorf("%s is given twice", key)
		}
		if err := s.set(key, strings.TrimSpace(value)); err != nil {
			return Spec{}, err
		}
		seen = append(seen, key)
	}
	return s, nil
}

func (s *Spec) set(key, value string) (err error) {
	switch kind := slices.Index(names[:], key); {
	case kind >= 0:
		number, isPercent := strings.CutSuffix(value, "%")
		if number = strings.TrimSpace(number); !isPercent {
			number += "e2"
		}
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil || !(percent >= 0 && percent <= 100) {
			return fmt.Errorf("give %s a share of up to 100%%, such as %[1]s=2%% or %[1]s=0.02", key)
		}
		s.percent[kind] = percent
	case key == "seed":
		if s.seed, err = strconv.ParseUint(value, 10, 64); err != nil {
			return errors.New("give seed a whole number from 0 up")
		}
	case key == "timeout":
		if s.timeout, err = time.ParseDuration(value); err != nil || s.timeout < time.Millisecond || s.timeout > time.Hour {
			return errors.New("give timeout a time from 1ms to 1h, such as timeout=100ms")
		}
	default:
		return fmt.Errorf("there is no fault %q: use %s, and perhaps seed and timeout", key, strings.Join(names[:], ", "))
	}
	return nil
}

// String is a text that Parse reads back. It is empty if there are no faults.
func (s Spec) String() string {
	var items []string
	for kind, percent := range s.percent {
		if percent > 0 {
			items = append(items, names[kind]+"="+strconv.FormatFloat(percent, 'f', -1, 64)+"%")
		}
	}
	if items == nil {
		return ""
	}
	if s.seed != 0 {
		items = append(items, "seed="+strconv.FormatUint(s.seed, 10))
	}
	if s.timeout != 0 {
		items = append(items, "timeout="+s.timeout.String())
	}
	return strings.Join(items, ",")
}

// OnNetwork reports whether the spec has network faults, which need two executors.
func (s Spec) OnNetwork() bool {
	return s.percent[kindReset]+s.percent[kindStall]+s.percent[kindCorrupt] > 0
}
