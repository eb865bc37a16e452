package cli

import (
	"os"

	"github.com/shufflebench/shufflebench/harness"
)

// changedInputs lists the cases that two files of bench run measured on
// different records. Other files do not say, and give none.
func changedInputs(basePath, headPath string) map[string]string {
	base, changed := inputDigests(basePath), map[string]string{}
	for name, digest := range inputDigests(headPath) {
		if old := base[name]; old != "" && digest != "" && old != digest {
			changed[name] = "its input changed between the runs"
		}
	}
	return changed
}

func inputDigests(path string) map[string]string {
	// A pipe has been read to its end, and opening it again could block.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	run, err := harness.Read(f, path)
	if err != nil {
		return nil
	}
	digests := map[string]string{}
	for _, result := range run.Results {
		digests[result.Case.Name()] = result.InputDigest
	}
	return digests
}
