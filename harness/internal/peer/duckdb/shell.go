package duckdb

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A shell is a running DuckDB CLI.
type shell struct{ *proc.Process }

func startShell(group *proc.Group, program string, args ...string) (shell, error) {
	command := []string{program, "-no-init", "-batch", "-list", "-noheader", "-separator", " ", "-cmd", ".timer on"}
	process, err := group.Start(proc.Command{Args: append(command, args...)})
	return shell{process}, err
}

// run executes SQL statements and returns the lines that they print, the last of which is the timer's.
func (s shell) run(ctx context.Context, sql string) ([]string, error) {
	const marker = "end-of-reply"
	lines, _, err := s.Ask(ctx, sql+";\n.print "+marker, marker)
	for _, line := range lines {
		if strings.Contains(line, "Out of Memory Error: ") {
			return nil, fmt.Errorf("%w: %.300s", memory.ErrOutOfMemory, line)
		}
		if strings.Contains(line, "Error: ") {
			return nil, fmt.Errorf("duckdb: %.300s", line)
		}
	}
	return lines, err
}

// scan times a query of one row, and parses its columns.
func (s shell) scan(ctx context.Context, sql string, columns ...any) (harness.Metrics, error) {
	start := time.Now()
	lines, err := s.run(ctx, sql)
	wall := time.Since(start) // the CLI's own figure has only milliseconds
	if err != nil {
		return nil, err
	}
	var elapsed, user, system float64
	reply := strings.NewReader(strings.Join(lines, "\n"))
	if _, err = fmt.Fscanln(reply, columns...); err == nil {
		_, err = fmt.Fscanf(reply, "Run Time (s): real %f user %f sys %f", &elapsed, &user, &system)
	}
	if err != nil {
		return nil, fmt.Errorf("duckdb printed %.300q: %w", lines, err)
	}
	return harness.Metrics{harness.WallNs: float64(wall), harness.CPUNs: math.Trunc((user + system) * 1e9)}, nil
}
