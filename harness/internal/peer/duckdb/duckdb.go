// Package duckdb races DuckDB through its command-line program.
//
// [Find] locates the program. A [Peer] loads each job into a database once, and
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
	"github.com/shufflebench/shufflebench/harness/internal/peer/job"
	"github.com/shufflebench/shufflebench/harness/internal/peer/locate"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle"
)

// Find returns the program in the folder that `make peers` fills, or on PATH.
func Find() (string, error) {
	if path := locate.Program("duckdb"); path != "" {
		return path, nil
	}
	return "", errors.New("duckdb is not installed: put the DuckDB 1.5 CLI on PATH, or " + locate.Advice)
}

// A Peer races DuckDB.
type Peer struct {
	program  string
	group    *proc.Group
	version  string
	loaded   map[*job.Job]database
	sessions map[string]*session
}

// New returns a peer whose processes end with the group.
func New(program string, group *proc.Group) *Peer {
	return &Peer{program: program, group: group, loaded: map[*job.Job]database{}, sessions: map[string]*session{}}
}

type database struct {
	file string
	size int64
}

// A session is the process of one case.
type session struct {
	shell
	// memory is for work. The limit also has room for resident bytes of input.
	memory, resident int64
	plan             string
	// verdict is that of the full check.
	verdict error
}

// Ready loads the job, starts the case's process, and warms it with a query
// that also takes the full check of the output.
func (p *Peer) Ready(ctx context.Context, c harness.Case, j *job.Job) error {
	if s := p.sessions[c.Name()]; s != nil && s.Running() {
		return nil
	}
	db, err := p.load(ctx, j)
	if err != nil {
		return err
	}
	s := &session{memory: c.Memory}
	if c.Memory >= j.Bytes {
		// Past the budget DuckDB would evict its input and work in that room too.
		// There it reads the table from the page cache, as ours always do.
		s.resident = db.size
	}
	if s.shell, err = startShell(p.group, p.program, "-readonly", db.file); err != nil {
		return err
	}
	setup, options := fmt.Sprintf("SET temp_directory = 'duckdb-spill-%d';", len(p.sessions)), settings(c)
	for _, key := range slices.Sorted(maps.Keys(options)) {
		setup += fmt.Sprintf("SET %s = %s;", key, options[key])
	}
	p.sessions[c.Name()] = s
	plan, err := s.run(ctx, setup+"EXPLAIN (FORMAT json) "+timedQuery(j))
	if err != nil {
		return err
	}
	s.plan = strings.Join(plan, "\n")

	var got job.Output
	_, s.verdict = j.LeastMemory(c.Memory, func(memory int64) error {
		_, err := s.query(ctx, memory, checkQuery(j), &got.Rows, &got.Sum, &got.Runs, &got.Descents)
		return err
	})
	if s.verdict == nil {
		s.verdict = j.Check(got)
	}
	return context.Cause(ctx)
}

func (p *Peer) load(ctx context.Context, j *job.Job) (database, error) {
	if db, ok := p.loaded[j]; ok {
		return db, nil
	}
	db := database{file: j.Tables[0].Name + ".duckdb"}
	loader, err := startShell(p.group, p.program, "-storage-version", "latest", db.file)
	if err != nil {
		return db, err
	}
	defer loader.Stop()
	var hash uint64
	const key, value = "12345678", "a value of odd size"
	if _, err := loader.scan(ctx, fmt.Sprintf("SELECT hash(%d, '%s'::BLOB), version()", keyAsNumber, value), &hash, &p.version); err != nil {
		return db, err
	}
	if hash != job.Hash(shuffle.Layout{Key: 8, Value: shuffle.Variable}, []byte(key), []byte(value)) {
		return db, fmt.Errorf("the hash() of DuckDB %s is not that of 1.5, so its output cannot be checked: %s", p.version, locate.Advice)
	}
	if _, err := loader.run(ctx, loadScript(j)); err != nil {
		return db, err
	}
	info, err := os.Stat(filepath.Join(p.group.Dir, db.file))
	if err != nil {
		return db, err
	}
	db.size = info.Size()
	p.loaded[j] = db
	return db, nil
}

// keyAsNumber is the key "12345678" as a BIGINT.
const keyAsNumber int64 = 0x3132333435363738 - 1<<63

func (s *session) query(ctx context.Context, memory int64, sql string, columns ...any) (timing, error) {
	if _, err := s.run(ctx, fmt.Sprintf("SET memory_limit = '%dB'", memory+s.resident)); err != nil {
		return timing{}, err
	}
	return s.scan(ctx, sql, columns...)
}

// Measure times a case that is [Peer.Ready], and checks its output.
func (p *Peer) Measure(ctx context.Context, c harness.Case, j *job.Job) (job.Measurement, error) {
	s := p.sessions[c.Name()]
	if s.verdict != nil {
		return job.Measurement{}, s.verdict
	}
	var took timing
	var rows int64
	var xor uint64
	var err error
	if s.memory, err = j.LeastMemory(s.memory, func(memory int64) (err error) {
		took, err = s.query(ctx, memory, timedQuery(j), &rows, &xor)
		return err
	}); err != nil {
		return job.Measurement{}, err
	}
	used := settings(c)
	used["version"], used["query"] = p.version, timedQuery(j)
	used["memory_limit"] = fmt.Sprintf("%dB", s.memory+s.resident)
	return job.Measurement{
		Metrics: harness.Metrics{harness.WallNs: float64(took.wall), harness.CPUNs: float64(took.cpu)},
		Memory:  s.memory, Settings: used, Plan: s.plan,
	}, j.CheckXor(rows, xor)
}
