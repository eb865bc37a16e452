// Package locate finds the programs that `make peers` installs.
package locate

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Advice says how to get a missing peer.
const Advice = "run `make peers` in a shufflebench checkout, which installs it from conda-forge"

// Program returns the absolute path of a program in the folder that `make peers`
// fills, or else on PATH, or "". The folder is looked for in the working
// directory, in this binary's, and above both. It comes first since its
// versions are the tested ones.
func Program(name string) string {
	here, _ := os.Getwd()
	binary, _ := os.Executable()
	for _, dir := range []string{here, filepath.Dir(binary)} {
		// Only a checkout counts: anyone could put a .tools in a shared folder such as /tmp.
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "scripts", "install-peers")); err != nil {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(dir, ".tools", "peers", "bin", name)); err == nil {
				return path
			}
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return ""
}
