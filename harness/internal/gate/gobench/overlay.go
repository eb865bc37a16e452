// Package gobench runs a Go test binary's benchmarks, and learns how each one
// ended without reading what the binary prints.
//
// Printed results will not do: a benchmark's own output can split or imitate them,
// allocations are rounded down, and a crash does not say which benchmark crashed. So
// [Overlay] adds a hook to package testing, and [Binary.Run] talks to it through two
// files. The request's first line is a path to remove from benchmark names, so that both
// sides' names agree. Each further line gives a benchmark's iterations. The name "*"
// stands for all others, and a count of 0 skips:
//
//	COUNT NAME
//
// The log nests as the benchmarks do:
//
//	start "NAME"
//	metric "UNIT" VALUE
//	end STATUS WARMED N TIMED-NS WALL-NS BYTES ALLOCS ALLOCATED-BYTES "OUTPUT"
package gobench

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed hook.go.txt
var hook []byte

// Overlay writes the hook for the toolchain in goroot to a new folder in dir,
// and returns the build flag that applies it.
func Overlay(goroot, dir string) (string, error) {
	original := filepath.Join(goroot, "src", "testing", "benchmark.go")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	call := []byte("if sub.run1() {") // in B.Run since Go 1.7
	if bytes.Count(source, call) != 1 {
		return "", fmt.Errorf("%s is not as this bench knows it; update bench, or build with an older Go", original)
	}
	if dir, err = os.MkdirTemp(dir, "overlay-"); err != nil {
		return "", err
	}
	edited, added, index := filepath.Join(dir, "benchmark.go"), filepath.Join(dir, "hook.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited, filepath.Join(filepath.Dir(original), "gate_hook.go"): added}})
	return "-overlay=" + index, errors.Join(err,
		os.WriteFile(edited, bytes.Replace(source, call, []byte("if gateRun(sub) {"), 1), 0o600),
		os.WriteFile(added, hook, 0o600),
		os.WriteFile(index, text, 0o600))
}
