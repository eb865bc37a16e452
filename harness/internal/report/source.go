package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/internal/textio"
)

const maxFileSize = 1 << 30

// A Source is one result file.
type Source struct {
	name string
	// run is nil unless the file is from bench run.
	run        *harness.Run
	benchmarks []benchmark
	// commit is empty if the file does not say.
	commit  string
	machine machine
}

// A machine is all that a file says of where it was measured.
type machine struct {
	cpu, system, fileSystem, cluster string
	cores                            int
}

func (m machine) String() string {
	cores := ""
	if m.cores > 0 {
		cores = render.Counted(m.cores, "core")
	}
	return cmp.Or(joined(", ", m.cpu, cores, m.system, m.fileSystem, m.cluster), "an unnamed machine")
}

// Load reads files of bench run, or any others in Go's benchmark format.
func Load(paths ...string) ([]Source, error) {
	var sources []Source
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		text, err := textio.ReadAll(f, maxFileSize)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w; give result files, as bench run --out or go test -bench writes them", path, err)
		}
		more, err := parse(text, path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, more...)
	}
	return sources, nil
}

func parse(text []byte, path string) ([]Source, error) {
	run, err := harness.Read(bytes.NewReader(text), path)
	if errors.Is(err, harness.ErrNoRun) {
		file, err := benchfile.Read(bytes.NewReader(text), path)
		if err != nil {
			return nil, err
		}
		return plainSources(file), file.Check()
	}
	if err != nil {
		return nil, err
	}
	if len(run.Results) == 0 {
		return nil, fmt.Errorf("%s holds no case; measure again", path)
	}
	return []Source{{name: filepath.Base(path), run: run, benchmarks: benchmarksOf(run), commit: run.Build.Commit, machine: machineOf(run)}}, nil
}

func machineOf(run *harness.Run) machine {
	m := machine{cpu: run.Machine.CPU, system: run.Machine.OS + "/" + run.Machine.Arch, fileSystem: run.Machine.FileSystem, cores: run.Machine.Cores}
	if run.Cluster != nil {
		m.cluster = "with executors on " + run.Cluster.Master
		if run.Cluster.PlainText {
			m.cluster += " in plain text"
		}
	}
	return m
}

// version names a source on the axis of a history.
func (s Source) version() string {
	if s.commit == "" || s.commit == "unknown" {
		return strings.TrimSuffix(s.name, filepath.Ext(s.name))
	}
	return shortCommit(s.commit, 7, "+")
}

// shortCommit keeps so many digits, and adds ifDirty if the tree had changes.
func shortCommit(commit string, digits int, ifDirty string) string {
	commit, dirty := strings.CutSuffix(commit, "-dirty")
	if commit = fmt.Sprintf("%.*s", digits, commit); dirty {
		commit += ifDirty
	}
	return commit
}

// byMachine puts each machine's sources in the order of measuring. Files that
// record no time keep the order in which they were given.
func byMachine(sources []Source) [][]Source {
	type kind struct {
		machine
		plain bool
	}
	groups := slicex.GroupBy(sources, func(s Source) kind { return kind{s.machine, s.run == nil} })
	for _, group := range groups {
		if group[0].run != nil {
			slices.SortStableFunc(group, func(a, b Source) int { return a.run.Machine.Time.Compare(b.run.Machine.Time) })
		}
	}
	return groups
}
