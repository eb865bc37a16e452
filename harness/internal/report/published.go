package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

const (
	headlineBegin = "<!-- results:begin -->"
	headlineEnd   = "<!-- results:end -->"
	// flagship is the design that the headline is about.
	flagship = "tuned"
)

// Published is the root of a checkout. Its raw samples decide everything else
// under results/, and the headline in its README.md.
type Published string

// Dir holds the report.
func (p Published) Dir() string { return filepath.Join(string(p), "results") }

// Raw holds a file of samples for each suite.
func (p Published) Raw() string { return filepath.Join(p.Dir(), "raw") }

// Readme is the file that has the headline.
func (p Published) Readme() string { return filepath.Join(string(p), "README.md") }

// Derive gives the report, and the whole README.md with its headline brought up to date.
func (p Published) Derive() (files Files, readme string, err error) {
	entries, err := os.ReadDir(p.Raw())
	if err != nil {
		return nil, "", fmt.Errorf("%w; measure with make results", err)
	}
	var paths []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".txt" {
			paths = append(paths, filepath.Join(p.Raw(), entry.Name()))
		}
	}
	sources, err := Load(paths...)
	if err != nil {
		return nil, "", err
	}
	if groups := byMachine(sources); len(groups) != 1 || groups[0][0].run == nil {
		return nil, "", fmt.Errorf("%s must hold runs of bench from one machine; measure them all with make results", p.Raw())
	}
	before, after, err := p.AroundHeadline()
	if err != nil {
		return nil, "", err
	}
	return Build(sources), before + "\n\n" + headline(sources) + after, nil
}

// AroundHeadline gives the README.md up to the headline and from it, markers included.
func (p Published) AroundHeadline() (before, after string, err error) {
	text, err := os.ReadFile(p.Readme())
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), headlineBegin)
	_, after, found := strings.Cut(rest, headlineEnd)
	if !found {
		return "", "", fmt.Errorf("%s has no place for the headline: add the lines %s and %s", p.Readme(), headlineBegin, headlineEnd)
	}
	return before + headlineBegin, headlineEnd + after, nil
}

// Check fails if anything published differs from what the raw samples give.
func (p Published) Check() error {
	files, readme, err := p.Derive()
	if err != nil {
		return err
	}
	stale, err := files.differences(p.Dir())
	if err != nil {
		return err
	}
	for i, name := range stale {
		stale[i] = "results/" + name
	}
	if text, err := os.ReadFile(p.Readme()); err != nil || string(text) != readme {
		stale = append([]string{"the headline in README.md"}, stale...)
	}
	if len(stale) > 0 {
		return fmt.Errorf("not what the raw samples give: %s; run scripts/results --rebuild", listed(stale))
	}
	return nil
}

func headline(sources []Source) string {
	s := newStudy(byMachine(sources)[0], nil)
	text := fmt.Sprintf("Measured on %v, at commit %s.", s.sources[0].machine, listed(distinct(s.sources, Source.version)))
	var contested, onTop int
	for _, f := range s.contests {
		if r, ok := f.find(flagship); ok && len(f.rows) > 1 {
			if contested++; r.Best || r.Tie {
				onTop++
			}
		}
	}
	if contested > 0 {
		text += fmt.Sprintf(" Of %s, %s is fastest or tied on %d of %s.",
			counted(len(distinct(s.contestRows(), implOf)), "design"), flagship, onTop, counted(contested, "workload"))
	}
	if len(s.judged) > 0 {
		text += fmt.Sprintf(" %d of %s about shuffle designs held.", s.held(), counted(len(s.judged), "claim"))
	}
	blocks := []render.Block{render.Paragraph(text), s.warnings()}
	if races := s.rivalries(flagship); len(races) > 0 {
		blocks = append(blocks, scoreboard(races), render.Paragraph(scoreboardNote(races)))
	}
	return render.MarkdownFragment(blocks...) + "[The full report](results/README.md) has every table and chart.\n\n"
}
