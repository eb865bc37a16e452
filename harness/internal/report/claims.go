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

func (s *study) claims() (blocks []render.Block) {
	if len(s.judged) == 0 {
		return nil
	}
	blocks = []render.Block{render.Paragraph(fmt.Sprintf("%d of %s held. Open one for its evidence.", s.held(), render.Counted(len(s.judged), "claim")))}
	for _, c := range s.judged {
		evidence := render.Details{Badge: outcomeCell(c.Finding), Summary: strings.TrimPrefix(c.Group, "claim") + ". " + c.Statement}
		evidence.Blocks = []render.Block{render.Paragraph("The evidence: " + c.Reason + ".")}
		for _, comp := range c.comparisons {
			evidence.Blocks = append(evidence.Blocks, append(s.sweepCharts(comp, wall), s.sweepCharts(comp, c.Units[0])...), comp.rows.Table(c.Units), render.Note(comp.name+": "+comp.shape()+"."))
		}
		blocks = append(blocks, evidence)
	}
	return blocks
}
