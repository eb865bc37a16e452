package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
)

// stage starts a case's executors, has them prepare their input, and then calls job unless
// it is nil. If Spark loses an executor it restarts them all, and those steps are
// repeated. It returns the last attempt.
func (d *Driver) stage(ctx context.Context, dir string, c harness.Case, job func(*attempt) error) (*attempt, error) {
	launch := launchConfig{Secret: transport.NewSecret(), Case: c, PlainText: d.PlainText}
	// Executors have working directories of their own.
	launch.Case.Input.Inputs = slices.Clone(c.Input.Inputs)
	for i, path := range c.Input.Inputs {
		var err error
		if launch.Case.Input.Inputs[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	endpoint, err := transport.Listen(transport.Config{Secret: launch.Secret, Security: shuffle.TLS, Listen: func() (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort(cmp.Or(d.BindAddress, d.Address), "0"))
	}})
	if err != nil {
		return nil, err
	}
	defer endpoint.Close()                           //nolint:errcheck // the stage has ended
	_, port, _ := net.SplitHostPort(endpoint.Addr()) // a listener's address has one
	launch.Driver = net.JoinHostPort(d.Address, port)
	input, err := json.Marshal(launch)
	if err != nil {
		return nil, err
	}

	group, ended := transport.NewGroup(), make(chan struct{})
	registry := newRegistry(group, endpoint.Listen(driverService), c.Executors)
	var exits []spark.Exit
	go func() {
		defer close(ended)
		defer group.Close()
		exits, err = d.Spark.RunStage(ctx, dir, spark.Stage{
			Binary: d.Binary, OS: runtime.GOOS, Arch: runtime.GOARCH, Args: []string{ExecutorCommand},
			Input: input, Tasks: c.Executors, CPUs: coresOfEach(c),
		})
	}()
	var last *attempt
	for {
		select {
		case executors := <-registry.complete:
			last = &attempt{executors: orderByCachedParts(executors)}
			if last.prepareErr = last.prepare(job != nil); last.prepareErr == nil && job != nil {
				last.jobErr = job(last)
			}
			disconnect(executors)
		case <-ended:
			if err == nil && (last == nil || len(exits) != c.Executors) {
				err = fmt.Errorf("the stage ended before its %d executors had reached the driver", c.Executors)
			}
			if err != nil {
				return nil, err
			}
			slices.SortFunc(exits, func(a, b spark.Exit) int { return a.Task - b.Task })
			for _, e := range last.executors {
				e.exit = exits[e.Task]
			}
			return last, nil
		}
	}
}
