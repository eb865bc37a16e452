package cluster

import (
	"encoding/json"
	"io"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset"
)

// An executor reads a launchConfig from its standard input, and dials the driver. It sends a
// registration, receives an assignment, makes its input, and sends an inputReport. If there
// is a job, package remote then takes over the connection, and the last line that the
// executor prints is its unit.Usage.
type (
	launchConfig struct {
		Driver string
		// Secret lets an executor connect to the driver, for one stage. Executors prove
		// another secret to each other, which they get only over that connection.
		Secret    []byte
		Case      harness.Case
		PlainText bool
	}

	registration struct {
		Task, Attempt int
		Host          string
		// Cached lists the executor numbers whose parts of the input are already on this machine.
		Cached []int
	}

	assignment struct {
		Executor int
		// RunJob is false if the stage only prepares the input.
		RunJob bool
	}

	inputReport struct {
		Error string
		// Whole is that of the executor's [dataset.Part].
		Whole      dataset.Dataset
		InputBytes int64
	}
)

const (
	driverService       = "driver"
	maxMessage          = 16 << 20
	registrationTimeout = 30 * time.Second
)

// send adds no newline, and the two ends take turns, so receive never reads too far.
func send(w io.Writer, message any) error {
	text, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func receive(r io.Reader, message any) error {
	return json.NewDecoder(io.LimitReader(r, maxMessage)).Decode(message)
}
