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
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
)

// An attempt is one of Spark's at a stage, with all its executors present.
type attempt struct {
	// members, inputBytes and exits are in order of executor.
	members    []*member
	inputBytes []int64
	exits      []spark.Exit
	// input has the answer of the whole job.
	input dataset.Dataset
	// err says why the executors did not all get ready.
	err error
}

// stage starts a case's executors, has them prepare, and then calls job unless
// it is nil. After a loss Spark starts them anew, and so does all of that. It
// returns the last attempt.
func (s *Sampler) stage(ctx context.Context, dir string, c harness.Case, job func(*attempt)) (*attempt, error) {
	t := ticket{Secret: transport.NewSecret(), Case: c, PlainText: s.PlainText}
	// Executors have working directories of their own.
	t.Case.Input.Inputs = slices.Clone(c.Input.Inputs)
	for i, path := range c.Input.Inputs {
		var err error
		if t.Case.Input.Inputs[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	endpoint, err := transport.Listen(transport.Config{Secret: t.Secret, Security: shuffle.TLS, Listen: func() (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort(cmp.Or(s.BindAddress, s.Address), "0"))
	}})
	if err != nil {
		return nil, err
	}
	defer endpoint.Close()                           //nolint:errcheck // all who were to call have ended
	_, port, _ := net.SplitHostPort(endpoint.Addr()) // a listener's address has one
	t.Driver = net.JoinHostPort(s.Address, port)
	input, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}

	lobby, ended := newLobby(endpoint.Listen(driverService), c.Executors), make(chan struct{})
	var exits []spark.Exit
	go func() {
		defer close(ended)
		defer lobby.close()
		exits, err = s.Host.RunStage(ctx, dir, spark.Stage{
			Binary: s.Binary, OS: runtime.GOOS, Arch: runtime.GOARCH, Args: []string{ExecutorCommand},
			Input: input, Tasks: c.Executors, CPUs: coresOfEach(c),
		})
	}()
	var last *attempt
	for {
		select {
		case team := <-lobby.teams:
			last = &attempt{members: byPartsHeld(team)}
			if last.err = last.prepare(job != nil); last.err == nil && job != nil {
				job(last)
			}
			hangUp(team)
		case <-ended:
			if err == nil && (last == nil || len(exits) != c.Executors) {
				err = fmt.Errorf("the stage ended before its %d executors had reached the driver", c.Executors)
			}
			if err != nil {
				return nil, err
			}
			slices.SortFunc(exits, func(a, b spark.Exit) int { return a.Task - b.Task })
			for _, m := range last.members {
				last.exits = append(last.exits, exits[m.Task])
			}
			return last, nil
		}
	}
}

// prepare waits for as long as the input takes. A lost executor ends the wait,
// through its connection or through Spark.
func (a *attempt) prepare(job bool) error {
	for e, m := range a.members {
		if err := send(m.conn, role{e, job}); err != nil {
			return fmt.Errorf("lost the executor on %s: %w", m.Host, err)
		}
	}
	for e, m := range a.members {
		var r ready
		switch err := receive(m.conn, &r); {
		case err != nil:
			return fmt.Errorf("lost the executor on %s: %w", m.Host, err)
		case r.Error != "":
			return fmt.Errorf("the executor on %s cannot make its input: %s", m.Host, r.Error)
		case e == 0:
			a.input = r.Whole
		case r.Whole.Digest != a.input.Digest:
			return fmt.Errorf("the input differs between %s and %s: every machine must see the same files", a.members[0].Host, m.Host)
		default:
			a.input.Answer.Add(r.Whole.Answer)
		}
		a.inputBytes = append(a.inputBytes, r.InputBytes)
	}
	return nil
}

// crash says how the first executor that ended badly did.
func (a *attempt) crash() error {
	for e, exit := range a.exits {
		if exit.Code != 0 {
			return fmt.Errorf("executor %d on %s exited with status %d: %.300s", e, a.members[e].Host, exit.Code, exit.Line)
		}
	}
	return nil
}
