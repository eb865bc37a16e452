package report

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) held() int {
	return len(where(s.judged, func(c claim) bool { return c.Outcome == summary.Held }))
}

func (s *study) claims() render.Section {
	section := render.Section{Name: "Claims", Title: "The claims, tested"}
	if len(s.judged) == 0 {
		return section
	}
	section.Blocks = []render.Block{render.Paragraph(fmt.Sprintf("%d of %s held. Open one for its evidence.", s.held(), counted(len(s.judged), "claim")))}
	for _, c := range s.judged {
		fold := render.Details{Badge: render.Cell{Text: string(c.Outcome), Tone: render.Warn}, Summary: strings.TrimPrefix(c.Group, "claim") + ". " + c.Statement}
		if c.Outcome == summary.Held {
			fold.Badge.Tone = render.Good
		}
		fold.Blocks = []render.Block{render.Paragraph("The evidence: " + c.Reason + ".")}
		for _, f := range c.fields {
			fold.Blocks = append(fold.Blocks, append(s.sweepCharts(f, wall), s.sweepCharts(f, c.Units[0])...), f.rows.Table(c.Units), render.Note(f.name+": "+f.shape()+"."))
		}
		section.Blocks = append(section.Blocks, fold)
	}
	return section
}
