package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPublishedResultsFollowFromTheRawSamples(t *testing.T) {
	p := Published("../../..")
	before, after, _ := p.AroundHeadline()
	readme, _ := os.ReadFile(p.Readme())
	headline := strings.TrimSuffix(strings.TrimPrefix(string(readme), before), after)
	if _, err := os.Stat(p.Dir()); errors.Is(err, fs.ErrNotExist) && (before == "" || strings.TrimSpace(headline) == "") {
		t.Skip("nothing is published; make results measures it")
	}
	check(t, p.Check())
}

func TestCheckNoticesEachKindOfDrift(t *testing.T) {
	for file, edit := range map[string][3]string{
		"README.md":                            {"5.00×", "6.00×", "the headline in README.md"},
		"results/README.md":                    {"4.00×", "5.00×", "results/README.md"},
		"results/index.html":                   {"4.00×", "5.00×", "results/index.html"},
		"results/charts/sum-time-by-phase.svg": {"100 ms", "10 ms", "results/charts/sum-time-by-phase.svg"},
		"results/raw/full.txt":                 {"\t500000000 ns/op", "\t505000000 ns/op", "the headline in README.md"},
	} {
		p := Published(t.TempDir())
		put(t, filepath.Join(p.Raw(), "full.txt"), saved(t, everything()))
		put(t, p.Readme(), "Before.\n\n"+headlineBegin+"\nold\n"+headlineEnd+"\n\nAfter.\n")
		files, readme, err := p.Derive()
		check(t, err)
		wantAll(t, readme, "Before.\n", "\nAfter.\n", "!old", "| the best other design | **2.00×** | 1–1–0 |", "| DuckDB (peers) | **0.80×** | 0–0–1 |")
		check(t, files.Write(p.Dir()))
		put(t, p.Readme(), readme)
		check(t, p.Check())

		path := filepath.Join(string(p), file)
		text, err := os.ReadFile(path)
		check(t, err)
		put(t, path, strings.ReplaceAll(string(text), edit[0], edit[1]))
		wantAll(t, fmt.Sprint(p.Check()), edit[2], "scripts/results --rebuild")
	}
}
