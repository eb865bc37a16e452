package cli

import "errors"

// The exit codes that scripts depend on. Where several apply, exitUsage comes
// before exitFailed, and exitFailed before exitInconclusive.
const (
	exitOK           = 0
	exitFailed       = 1 // a regression, a wrong output, or an implementation that failed
	exitUsage        = 2 // bad usage or input, or the measurement could not be made
	exitInconclusive = 3
)

// exitStatus ends a command that has already printed its finding.
type exitStatus int

func (exitStatus) Error() string { return "the command has reported its own failure" }

// exitCode maps a command's error to the process's exit code, and tells
// whether the error still has to be printed.
func exitCode(err error) (code int, silent bool) {
	if err == nil {
		return exitOK, true
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status), true
	}
	return exitUsage, false
}
