package report

import (
	"fmt"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// headlineImpl is the design that the headline is about.
const headlineImpl = "tuned"

// Headline sums up the sources in a few lines of Markdown, for this project's README. It
// fails unless they are all runs of bench on one machine.
func Headline(sources []Source) (markdown string, ok bool) {
	groups := byMachine(sources)
	if len(groups) != 1 || groups[0][0].run == nil {
		return "", false
	}
	s := newStudy(groups[0], nil)
	commits := slicex.Distinct(s.sources, func(s Source) string { return "commit " + s.version() })
	text := fmt.Sprintf("Measured on %v, at %s.", s.sources[0].machine, listed(commits))
	var compared, fastest int
	for _, comp := range s.unswept {
		if r, ok := comp.find(headlineImpl); ok && len(comp.rows) > 1 {
			if compared++; r.BestOrTied() {
				fastest++
			}
		}
	}
	if compared > 0 {
		text += fmt.Sprintf(" Of %s, %s is fastest or tied on %d of %s.",
			render.Counted(len(slicex.Distinct(s.unsweptRows, implOf)), "design"), headlineImpl, fastest, render.Counted(compared, "workload"))
	}
	if len(s.judged) > 0 {
		text += fmt.Sprintf(" %d of %s about shuffle designs held.", s.held(), render.Counted(len(s.judged), "claim"))
	}
	blocks := []render.Block{render.Paragraph(text), s.warnings()}
	if all := s.comparisonsOf(headlineImpl); len(all) > 0 {
		blocks = append(blocks, speedupTable(all), render.Paragraph(speedupNote(all)))
	}
	return render.MarkdownFragment(blocks...), true
}
