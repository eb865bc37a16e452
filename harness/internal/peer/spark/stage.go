package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
)

// A Stage is a program to run once in each task of a barrier stage. Spark ships
// it, starts all tasks together, and starts them all again after a loss.
//
// The program reads a JSON [Place], prints the line [Started] once it is under
// way, and exits when its standard input closes.
type Stage struct {
	// Binary is the same for all stages of a [Peer]. OS and Arch are what it was built for.
	Binary string   `json:"binary"`
	OS     string   `json:"os"`
	Arch   string   `json:"arch"`
	Args   []string `json:"args"`
	// Input travels in the task, so it is in no setting, command line or log.
	Input []byte `json:"input"`
	Tasks int    `json:"tasks"`
	// CPUs is how many of Spark's cores each task takes.
	CPUs int `json:"cpus"`
}

// Started tells a task that the program's exit is its own affair. One that
// exits without it, or is killed, fails the task.
const Started = "started"

// A Place is where a stage's program finds itself.
type Place struct {
	Task, Attempt int
	// Host is the name by which Spark's other executors reach this one.
	Host string
	// Cache lasts as long as Spark's executor, whose tasks share it. Scratch lasts for the task.
	Cache, Scratch string
	Input          []byte
}

// An Exit is how a task's program ended. Line is its panic, or else its last line.
type Exit struct {
	Task, Code int
	Line       string
}

// RunStage runs a stage on the Master, in the application that also takes queries.
func (p *Peer) RunStage(ctx context.Context, stage Stage) ([]Exit, error) {
	d, err := p.driverFor(ctx, p.jvmFor(harness.Case{}))
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(stage)
	if err != nil {
		return nil, err
	}
	_, text, err := d.Ask(ctx, "stage "+string(line), replyMarker)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Error string
		Exits []Exit
	}
	if err := json.Unmarshal([]byte(text), &answer); err != nil || answer.Error == "" {
		return answer.Exits, err
	}
	// Spark wraps a task's own words in its history and a stack trace.
	if _, own, ok := strings.Cut(answer.Error, "Task$Unfit: "); ok {
		own, _, _ = strings.Cut(own, "\n")
		return nil, errors.New(own)
	}
	return nil, fmt.Errorf("%.500s", answer.Error)
}
