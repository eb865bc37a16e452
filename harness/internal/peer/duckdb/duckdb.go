// Package duckdb measures DuckDB through its command-line program.
//
// [Find] locates the program. A [Peer] loads each input into a database once, and
// keeps a warm process on it for each case.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle"
)

// Find returns the program in the folder that `make peers` fills, or on PATH.
func Find() (string, error) {
	if path := sqlpeer.FindProgram("duckdb"); path != "" {
		return path, nil
	}
	return "", errors.New("duckdb is not installed: put the DuckDB 1.5 CLI on PATH, or " + sqlpeer.InstallAdvice)
}

// A Peer runs cases in DuckDB.
type Peer struct {
	program  string
	group    *proc.Group
	version  string
	sizes    map[*sqlpeer.Input]int64 // of the databases that have been loaded
	sessions map[string]*session
}

// New returns a peer whose processes end with the group.
func New(program string, group *proc.Group) *Peer {
	return &Peer{program: program, group: group, sizes: map[*sqlpeer.Input]int64{}, sessions: map[string]*session{}}
}

// A session is the process of one case.
type session struct {
	shell
	// DuckDB's memory_limit is the sum of these: working memory, and room to keep the input loaded.
	memory, resident int64
	plan             string
	// checkErr is the result of the untimed query that also checks the order.
	checkErr error
}

// Ready loads the input, starts the case's process, and warms it with a query
// that also checks the output in full.
func (p *Peer) Ready(ctx context.Context, c harness.Case, in *sqlpeer.Input) error {
	if s := p.sessions[c.Name()]; s != nil && s.Running() {
		return nil
	}
	database := in.Tables[0].Name + ".duckdb"
	size, err := p.load(ctx, in, database)
	if err != nil {
		return err
	}
	s := &session{memory: c.Memory}
	if c.Memory >= in.Bytes {
		// An input larger than the budget gets no extra room, because DuckDB would evict it and
		// use the room for work. It is then read from the page cache, as ours always is.
		s.resident = size
	}
	if s.shell, err = startShell(p.group, p.program, "-readonly", database); err != nil {
		return err
	}
	setup, options := fmt.Sprintf("SET temp_directory = 'duckdb-spill-%d';", len(p.sessions)), settings(c)
	for _, key := range slices.Sorted(maps.Keys(options)) {
		setup += fmt.Sprintf("SET %s = %s;", key, options[key])
	}
	p.sessions[c.Name()] = s
	plan, err := s.run(ctx, setup+"EXPLAIN (FORMAT json) "+timedQuery(in))
	if err != nil {
		return err
	}
	s.plan = strings.Join(plan, "\n")

	var got sqlpeer.Output
	_, s.checkErr = in.LeastMemory(c.Memory, func(memory int64) error {
		_, err := s.query(ctx, memory, checkQuery(in), &got.Rows, &got.Sum, &got.Runs, &got.Descents)
		return err
	})
	if s.checkErr == nil {
		s.checkErr = in.Check(got)
	}
	return context.Cause(ctx)
}

// load makes the input's database, once, and returns its size.
func (p *Peer) load(ctx context.Context, in *sqlpeer.Input, database string) (int64, error) {
	if size, ok := p.sizes[in]; ok {
		return size, nil
	}
	loader, err := startShell(p.group, p.program, "-storage-version", "latest", database)
	if err != nil {
		return 0, err
	}
	defer loader.Stop()
	var hash uint64
	const key, value = "12345678", "a value of odd size"
	const keyAsNumber int64 = 0x3132333435363738 - 1<<63
	if _, err := loader.scan(ctx, fmt.Sprintf("SELECT hash(%d, '%s'::BLOB), version()", keyAsNumber, value), &hash, &p.version); err != nil {
		return 0, err
	}
	if hash != sqlpeer.Hash(shuffle.Layout{Key: 8, Value: shuffle.Variable}, []byte(key), []byte(value)) {
		return 0, fmt.Errorf("the hash() of DuckDB %s is not that of 1.5, so its output cannot be checked: %s", p.version, sqlpeer.InstallAdvice)
	}
	if _, err := loader.run(ctx, loadScript(in)); err != nil {
		return 0, err
	}
	info, err := os.Stat(filepath.Join(p.group.Dir, database))
	if err != nil {
		return 0, err
	}
	p.sizes[in] = info.Size()
	return info.Size(), nil
}

func (s *session) query(ctx context.Context, memory int64, sql string, columns ...any) (harness.Metrics, error) {
	if _, err := s.run(ctx, fmt.Sprintf("SET memory_limit = '%dB'", memory+s.resident)); err != nil {
		return nil, err
	}
	return s.scan(ctx, sql, columns...)
}

// Measure times a case that is [Peer.Ready], and checks its output.
func (p *Peer) Measure(ctx context.Context, c harness.Case, in *sqlpeer.Input) (sqlpeer.Measurement, error) {
	s := p.sessions[c.Name()]
	if s.checkErr != nil {
		return sqlpeer.Measurement{}, s.checkErr
	}
	var took harness.Metrics
	var rows int64
	var xor uint64
	var err error
	if s.memory, err = in.LeastMemory(s.memory, func(memory int64) (err error) {
		took, err = s.query(ctx, memory, timedQuery(in), &rows, &xor)
		return err
	}); err != nil {
		return sqlpeer.Measurement{}, err
	}
	used := settings(c)
	used["version"], used["query"] = p.version, timedQuery(in)
	used["memory_limit"] = fmt.Sprintf("%dB", s.memory+s.resident)
	return sqlpeer.Measurement{Metrics: took, Memory: s.memory, Settings: used, Plan: s.plan}, in.CheckXor(rows, xor)
}
