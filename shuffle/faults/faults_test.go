package faults

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"": "", " None ": "", "reset=0%,seed=4": "",
		"fail=2%, Reset = 0.01,stall=0.5 %": "reset=1%,stall=0.5%,fail=2%",
		"timeout=1s,seed=7,io=0.07":         "io=7%,seed=7,timeout=1s",
	} {
		if spec, err := Parse(text); err != nil || spec.String() != want {
			t.Errorf("%q gave %q and %v", text, spec, err)
		}
	}
	for text, want := range map[string]string{
		"reset": "give reset a share", "fail=2": "give fail a share", "rot=nan%": "give rot a share", "io=-1%": "give io a share",
		"fail=1%,fail=2%": "twice", "fail=1%,": `no fault ""`, "seed=-1": "whole number", "timeout=0": "from 1ms",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("reset=1%,stall=0.005,seed=3,timeout=1.5ms")
	f.Fuzz(func(t *testing.T, text string) {
		spec, _ := Parse(text)
		if again, err := Parse(spec.String()); err != nil || again.String() != spec.String() {
			t.Errorf("%q reads back as %q and %v", spec, again, err)
		}
	})
}

func TestFaultsComeAtTheirRatesAndRepeat(t *testing.T) {
	const events, blockSize = 100_000, 1000
	count := func(seed uint64, pieceSize int) (counts [kinds]int64) {
		in := &injector{Spec: Spec{percent: [kinds]float64{1, 0.5, 2, 3}, seed: seed}, tally: new(Tally)}
		traffic := newTraffic(in)
		traffic.addBlocks(4*blockSize, 4)
		for left := events * blockSize; left > 0; {
			size := min(pieceSize, left)
			if fault, injected := traffic.nextFault(size); injected {
				size = fault.At + 1
			}
			left -= size
		}
		for task := range events {
			_ = in.runAttempt(task, 0, func(batchFunc) error { return nil })
		}
		for kind, percent := range in.percent {
			counts[kind] = in.tally.counts[kind].Load()
			if got, want := float64(counts[kind]), percent*events/100; got < 0.85*want || got > 1.15*want {
				t.Errorf("%v was injected %v times, not about %v", names[kind], got, want)
			}
		}
		return counts
	}
	if first := count(1, 300); first != count(1, 300) || first == count(2, 64<<10) {
		t.Error("the seed does not decide the faults")
	}
}
