package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

type (
	listing struct {
		kind  string
		items []listed
	}
	listed struct {
		Name    string `json:"name"`
		Summary string `json:"summary"`
	}
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List implementations, their parts, workloads and suites",
		Example: "  bench list\n  bench list --format json",
		Args:    cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		listings, err := a.listings()
		if err != nil {
			return err
		}
		if *format == render.JSON {
			byKind := map[string][]listed{}
			for _, l := range listings {
				byKind[l.kind+"s"] = l.items
			}
			return render.WriteJSON(a.stdout, byKind)
		}
		p := render.NewPrinter(a.stdout, *format)
		for _, l := range listings {
			t := render.Table{Columns: []render.Column{{Title: l.kind}, {Title: "what it is"}}}
			for _, item := range l.items {
				t.Rows = append(t.Rows, []render.Cell{{Text: item.Name, Tone: render.Strong}, {Text: item.Summary}})
			}
			p.Table(t)
		}
		p.Paragraph(render.Faint, "Any three parts make an implementation: bench run --impl hash+netty+external")
		return p.Err()
	}
	return cmd
}

func (a *app) listings() ([]listing, error) {
	var all []listing
	add := func(kind, name, summary string) {
		if len(all) == 0 || all[len(all)-1].kind != kind {
			all = append(all, listing{kind: kind})
		}
		last := &all[len(all)-1]
		last.items = append(last.items, listed{name, summary})
	}
	for _, i := range a.catalog.Implementations {
		add("implementation", i.Name, i.Summary)
	}
	for _, p := range peer.All {
		kind := "peer"
		if peer.IsFloor(p.Name) {
			kind = "limit"
		}
		add(kind, p.Name, p.Summary)
	}
	for _, d := range a.catalog.Writers {
		add("writer", d.Name, d.Summary)
	}
	for _, d := range a.catalog.Fetchers {
		add("fetcher", d.Name, d.Summary)
	}
	for _, d := range a.catalog.Aggregators {
		add("aggregator", d.Name, d.Summary)
	}
	for _, w := range a.catalog.Workloads {
		add("workload", w.Name, w.Summary)
	}
	for _, name := range suite.Builtin {
		s, err := suite.Load(name)
		if err != nil {
			return nil, err
		}
		add("suite", s.Name, s.Summary)
	}
	return all, suite.CheckNames(a.catalog)
}
