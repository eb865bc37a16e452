package sqlpeer

import (
	"os"
	"os/exec"
	"path/filepath"
)

// InstallAdvice says how to get a missing peer.
const InstallAdvice = "run `make peers` in a shufflebench checkout, which installs it from conda-forge"

// FindProgram returns the absolute path of a program, or "". It tries the tested versions
// first, which `make peers` puts in a checkout, and then PATH. The checkout may hold the
// working directory or this binary.
func FindProgram(name string) string {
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
