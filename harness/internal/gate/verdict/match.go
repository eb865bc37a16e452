package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

func machineError(base, head *benchfile.File, difference string) error {
	return fmt.Errorf("%s and %s were measured on different machines (%s); measure both on one, or pass --ignore-machine", base.Name, head.Name, difference)
}

var machineKeys = []string{"cpu", "goarch", "goos"}

// headerValues lists, sorted, the values that each header takes in a file.
func headerValues(f *benchfile.File) map[string][]string {
	values := map[string][]string{}
	for _, b := range f.Benchmarks {
		for key, value := range b.Config {
			values[key] = append(values[key], value)
		}
	}
	for key, seen := range values {
		slices.Sort(seen)
		values[key] = slices.Compact(seen)
	}
	return values
}

// procsSuffix is the "-8" that every name of a file ends in, or "".
func procsSuffix(f *benchfile.File) string {
	_, parts := benchfmt.Name(f.Benchmarks[0].Name).Parts()
	if len(parts) == 0 || parts[len(parts)-1][0] != '-' {
		return ""
	}
	suffix := string(parts[len(parts)-1])
	if slices.ContainsFunc(f.Benchmarks, func(b *benchfile.Benchmark) bool { return !strings.HasSuffix(b.Name, suffix) }) {
		return ""
	}
	return suffix
}

// A match is the samples of one benchmark in two files.
type match struct {
	id    ID
	sides [2]benchfile.Benchmark
}

func (m *match) has(side Side) bool { return len(m.sides[side].Series) > 0 }

// A matcher pairs up the benchmarks of two files. Some headers tell benchmarks of one
// name apart, such as "impl: a" and "impl: b". Others, such as a date, only describe the run.
type matcher struct {
	byPackage bool
	keys      []string  // headers that take the same several values in both files
	suffixes  [2]string // to take off each side's names
}

func matchFiles(base, head *benchfile.File, ignoreMachine bool) (matches []*match, notes []string, err error) {
	baseHeader, headHeader := headerValues(base), headerValues(head)
	m := matcher{byPackage: len(baseHeader["pkg"]) > 1 || len(headHeader["pkg"]) > 1 || slices.Equal(baseHeader["pkg"], headHeader["pkg"])}
	var differing []string
	all := maps.Clone(baseHeader)
	maps.Copy(all, headHeader)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		b, h := baseHeader[key], headHeader[key]
		switch {
		case key == "pkg" && m.byPackage:
		case slices.Equal(b, h):
			if len(b) > 1 {
				m.keys = append(m.keys, key)
			}
		case slices.Contains(machineKeys, key) && len(b) > 0 && len(h) > 0 && !ignoreMachine:
			return nil, nil, machineError(base, head, fmt.Sprintf("%s %q against %q", key, strings.Join(b, ", "), strings.Join(h, ", ")))
		default:
			differing = append(differing, key)
		}
	}
	if len(differing) > 0 {
		notes = append(notes, "Compared although these headers differ: "+strings.Join(differing, ", ")+".")
	}

	matches, common := m.match(base, head)
	if common {
		return matches, notes, nil
	}
	m.suffixes = [2]string{procsSuffix(base), procsSuffix(head)}
	matches, common = m.match(base, head)
	switch {
	case !common:
		return nil, nil, fmt.Errorf("%s and %s have no benchmark in common (the first are %s and %s); give two runs of the same benchmarks",
			base.Name, head.Name, IDOf(base.Benchmarks[0]).Qualified(), IDOf(head.Benchmarks[0]).Qualified())
	case !ignoreMachine:
		difference := fmt.Sprintf("GOMAXPROCS: names end in %q against %q", m.suffixes[Base], m.suffixes[Head])
		return nil, nil, machineError(base, head, difference)
	}
	return matches, notes, nil
}

func (m matcher) match(base, head *benchfile.File) (matches []*match, common bool) {
	byID := make(map[ID]*match, len(base.Benchmarks))
	for side, file := range []*benchfile.File{base, head} {
		for _, b := range file.Benchmarks {
			id := ID{Name: strings.TrimSuffix(b.Name, m.suffixes[side])}
			if m.byPackage {
				id.Package = b.Config["pkg"]
			}
			for _, key := range m.keys {
				id.Name += " " + key + "=" + b.Config[key]
			}
			found := byID[id]
			if found == nil {
				found = &match{id: id}
				byID[id] = found
				matches = append(matches, found)
			}
			merge(&found.sides[side], b)
			common = common || found.has(Base) && found.has(Head)
		}
	}
	return matches, common
}

// merge adds the samples of more to those of into. It does not change more.
func merge(into, more *benchfile.Benchmark) {
	for _, s := range more.Series {
		if have := into.Find(s.Unit); have != nil {
			have.Values = append(have.Values, s.Values...)
		} else {
			s.Values = slices.Clip(s.Values)
			into.Series = append(into.Series, s)
		}
	}
}
