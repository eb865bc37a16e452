package console

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Progress shows a run's notes and, on a terminal, a bar. The bar is drawn only
// between samples, so that it takes no time from them.
type Progress struct {
	stderr  io.Writer
	bars    *mpb.Progress
	bar     *mpb.Bar
	refresh chan any
	what    atomic.Value
}

// StartProgress shows nothing until the first step.
func StartProgress(stderr io.Writer) *Progress {
	p := &Progress{stderr: stderr}
	if !render.IsTerminal(stderr) {
		return p
	}
	p.what.Store("")
	p.refresh = make(chan any, 1)
	p.bars = mpb.New(mpb.WithOutput(stderr), mpb.WithManualRefresh(p.refresh))
	p.bar = p.bars.AddBar(0, mpb.BarWidth(24),
		mpb.PrependDecorators(decor.CountersNoUnit("%3d/%d")),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.what.Load().(string) })))
	p.stderr = p.bars // prints above the bar
	return p
}

// Step announces the next piece of work, after done of total.
func (p *Progress) Step(what string, done, total int) {
	if p.bar != nil {
		p.what.Store(fmt.Sprintf("%.66s", render.Clean(what)))
		p.bar.SetTotal(int64(total), false)
		p.bar.SetCurrent(int64(done))
		p.draw()
	}
}

// Note writes a message, above the bar if there is one.
func (p *Progress) Note(text string) {
	Logf(p.stderr, "%s", text)
	p.draw()
}

func (p *Progress) draw() {
	select {
	case p.refresh <- nil:
	default:
	}
}

// Stop takes the bar off the screen.
func (p *Progress) Stop() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bars.Wait()
	}
}
