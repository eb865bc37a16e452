// Package gobench runs a Go test binary's benchmarks, and learns how each one
// ended without reading what the binary prints.
//
// Printed results will not do: a benchmark's own output can tear or imitate
// them, allocations are rounded down, and a crash does not say whose it was.
// So [Overlay] adds a hook to package testing, and [Binary.Run] talks to it
// through two files. The request is a line with the text to take out of names,
// then a line for each benchmark, where "*" stands for all others and 0 passes
// one over:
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
