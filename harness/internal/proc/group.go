package proc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// The watchdog is a shell that leads the process group. Its standard input closes when this
// process dies, and it then ends the group's processes and removes the folder.
const watchdogScript = `trap '' TERM; read -r _; kill -TERM 0; sleep 1; rm -rf -- "$1"; kill -KILL 0`

// A Group is a folder and the processes that work in it. Neither outlives this process,
// even if it is killed. One goroutine uses it.
type Group struct {
	Dir string

	watchdog  *exec.Cmd
	processes []*Process
}

// NewGroup makes a folder under parent, which is an absolute path.
func NewGroup(parent string) (*Group, error) {
	dir, err := os.MkdirTemp(parent, "peers-")
	if err != nil {
		return nil, err
	}
	watchdog := Command{Args: []string{"/bin/sh", "-c", watchdogScript, "watchdog", dir}}.build(context.Background())
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Group{Dir: dir, watchdog: watchdog}, nil
}

// Close kills the processes, and whatever they started, and removes the folder.
func (g *Group) Close() error {
	err := syscall.Kill(-g.watchdog.Process.Pid, syscall.SIGKILL)
	for _, p := range g.processes {
		p.Stop()
	}
	_ = g.watchdog.Wait() // reports the kill
	return errors.Join(err, os.RemoveAll(g.Dir))
}

// A Process is a running program.
type Process struct {
	cmd    *exec.Cmd
	input  io.Writer
	output *os.File
	lines  *bufio.Reader
}

// Start runs a command in the group's folder. Its standard input is for [Process.Ask],
// which reads its standard output and error as one stream.
func (g *Group) Start(c Command) (*Process, error) {
	output, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close() //nolint:errcheck // nothing was written to it here
	c.Dir = g.Dir
	cmd := c.build(context.Background())
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Pgid = childEnd, childEnd, g.watchdog.Process.Pid
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	p := &Process{cmd: cmd, input: input, output: output, lines: bufio.NewReader(output)}
	g.processes = append(g.processes, p)
	return p, nil
}

// Ask sends a request, and reads up to a line that starts with marker. It returns
// the lines before that one, and the rest of it. After an error the process is stopped.
func (p *Process) Ask(ctx context.Context, request, marker string) (before []string, rest string, err error) {
	// Closing the pipe ends the read at once, however long the process takes to die.
	defer context.AfterFunc(ctx, func() { _ = p.output.Close() })()
	go io.WriteString(p.input, request+"\n") //nolint:errcheck // if the process has died, its output says why
	for {
		line, err := p.lines.ReadString('\n')
		line = strings.TrimRight(line, "\r\n")
		if err != nil || ctx.Err() != nil {
			p.Stop()
			ended := fmt.Errorf("%s ended (%v): %.300s", p.cmd.Path, p.cmd.ProcessState, lastMessage(append(before, line)))
			return nil, "", cmp.Or(context.Cause(ctx), ended)
		}
		if rest, ok := strings.CutPrefix(line, marker); ok {
			return before, rest, nil
		}
		before = append(before, line)
	}
}

// lastMessage picks the last line that is neither empty nor part of a stack trace.
func lastMessage(lines []string) string {
	last := "it printed nothing"
	for _, line := range lines {
		if line != "" && line[0] != '\t' && line[0] != ' ' {
			last = line
		}
	}
	return last
}

// Stop kills the process and waits for it. It may be called again.
func (p *Process) Stop() {
	_, _, _ = p.cmd.Process.Kill(), p.cmd.Wait(), p.output.Close() // each fails only if its work is done
}

// Running reports whether the process may be asked.
func (p *Process) Running() bool { return p.cmd.ProcessState == nil }
