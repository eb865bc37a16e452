package cli

import (
	"fmt"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// progress shows a run's notes, and on a terminal a bar. The bar is drawn only
// between samples, so that it takes no time from them.
type progress struct {
	app     app
	bars    *mpb.Progress
	bar     *mpb.Bar
	refresh chan any
	what    atomic.Value
}

func (a *app) startProgress() *progress {
	p := &progress{app: *a}
	if !render.IsTerminal(a.stderr) {
		return p
	}
	p.what.Store("")
	p.refresh = make(chan any, 1)
	p.bars = mpb.New(mpb.WithOutput(a.stderr), mpb.WithManualRefresh(p.refresh))
	p.bar = p.bars.AddBar(0, mpb.BarWidth(24),
		mpb.PrependDecorators(decor.CountersNoUnit("%3d/%d")),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.what.Load().(string) })))
	p.app.stderr = p.bars // prints above the bar
	return p
}

func (p *progress) Step(what string, done, total int) {
	if p.bar != nil {
		p.what.Store(fmt.Sprintf("%.66s", render.Clean(what)))
		p.bar.SetTotal(int64(total), false)
		p.bar.SetCurrent(int64(done))
		p.draw()
	}
}

func (p *progress) Note(text string) {
	p.app.logf("%s", text)
	p.draw()
}

func (p *progress) draw() {
	select {
	case p.refresh <- nil:
	default:
	}
}

// stop takes the bar off the screen.
func (p *progress) stop() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bars.Wait()
	}
}
