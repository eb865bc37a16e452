package report

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

func (s *study) held() int {
	return len(slicex.Where(s.judged, func(c claim) bool { return c.Outcome == claims.Held }))
}

func outcomeCell(f claims.Finding) render.Cell {
	if f.Outcome == claims.Held {
		return render.Cell{Text: string(f.Outcome), Tone: render.Good}
	}
	return render.Cell{Text: string(f.Outcome), Tone: render.Warn}
}

func (s *study) claims() render.Section {
	section := render.Section{Name: "Claims", Title: "The claims, tested"}
	if len(s.judged) == 0 {
		return section
	}
	section.Blocks = []render.Block{render.Paragraph(fmt.Sprintf("%d of %s held. Open one for its evidence.", s.held(), render.Counted(len(s.judged), "claim")))}
	for _, c := range s.judged {
		fold := render.Details{Badge: outcomeCell(c.Finding), Summary: strings.TrimPrefix(c.Group, "claim") + ". " + c.Statement}
		fold.Blocks = []render.Block{render.Paragraph("The evidence: " + c.Reason + ".")}
		for _, f := range c.comparisons {
			fold.Blocks = append(fold.Blocks, append(s.sweepCharts(f, wall), s.sweepCharts(f, c.Units[0])...), f.rows.Table(c.Units), render.Note(f.name+": "+f.shape()+"."))
		}
		section.Blocks = append(section.Blocks, fold)
	}
	return section
}
