package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// clicks is a workload: it only makes records. The harness works out the right answer.
var clicks = workloads.New("clicks", "seconds spent on each page of a site", shuffle.Combine,
	shuffle.Layout{Key: shuffle.Variable, Value: 8},
	func(spec workloads.Spec, add func(key, value []byte) error) error {
		random := rand.New(rand.NewPCG(spec.Seed, 0))
		var page, seconds []byte
		for range spec.Records {
			page = fmt.Appendf(page[:0], "/page/%d", int(random.ExpFloat64()*1000))
			seconds = binary.LittleEndian.AppendUint64(seconds[:0], 1+random.Uint64N(60))
			if err := add(page, seconds); err != nil {
				return err
			}
		}
		return nil
	})
