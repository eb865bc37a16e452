package cluster

import (
	"encoding/json"
	"io"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
)

// An executor finds a ticket in its place, and dials the driver. It sends a
// hello, is sent a role, and says that it is ready. If there is a job, package
// remote then has the connection, and the executor's last line is a report.
type (
	// A ticket's secret admits to one stage. That of the job is another, which
	// passes only over the driver's connections.
	ticket struct {
		Driver    string
		Secret    []byte
		Case      harness.Case
		PlainText bool
	}

	hello struct {
		Task, Attempt int
		Host          string
		// Held lists the executors whose parts are already on this machine.
		Held []int
	}

	role struct {
		Executor int
		// Job is false if the stage only prepares.
		Job bool
	}

	ready struct {
		Error string
		// Whole is that of the executor's [dataset.Part].
		Whole      dataset.Dataset
		InputBytes int64
	}

	report struct{ Usage unit.Usage }
)

const (
	driverService = "driver"
	maxMessage    = 16 << 20
	helloTimeout  = 30 * time.Second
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
