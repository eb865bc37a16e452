package spark

import (
	"context"

	"github.com/shufflebench/shufflebench/harness"
)

// A Stage is a program to run once in each task of a barrier stage. Spark ships
// it, starts all tasks together, and starts them all again after a loss.
//
// The program reads a JSON [TaskInfo], prints the line [Started] once it is under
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

// Started is the line after which the program's exit code is only reported, in an [Exit]. If
// the program exits before printing it, or is killed, the task fails and Spark retries the stage.
const Started = "started"

// A TaskInfo tells a stage's program which task it is, and where it may keep files.
type TaskInfo struct {
	Task, Attempt int
	// Host is the name by which Spark's other executors reach this one.
	Host string
	// Cache is a folder that lasts as long as Spark's executor, whose tasks share it.
	// Scratch is one that lasts for the task.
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
	d, err := p.driverFor(ctx, harness.Case{})
	if err != nil {
		return nil, err
	}
	r, err := d.ask(ctx, "stage ", stage)
	return r.Exits, err
}
