package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

type listItem struct {
	kind    string
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List implementations, their parts, workloads and suites",
		Example: "  bench list\n  bench list --format json",
		Args:    cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		all, err := a.listItems()
		if err != nil {
			return err
		}
		if *format == render.JSON {
			byKind := map[string][]listItem{}
			for _, item := range all {
				byKind[item.kind+"s"] = append(byKind[item.kind+"s"], item)
			}
			return render.WriteJSON(a.stdout, byKind)
		}
		p := render.NewPrinter(a.stdout, *format)
		for _, items := range slicex.GroupBy(all, func(item listItem) string { return item.kind }) {
			t := render.Table{Columns: render.Columns(items[0].kind, "what it is")}
			for _, item := range items {
				t.Rows = append(t.Rows, []render.Cell{{Text: item.Name, Tone: render.Strong}, {Text: item.Summary}})
			}
			p.Table(t)
		}
		p.Paragraph(render.Faint, "Any three parts make an implementation: bench run --impl hash+netty+external")
		return p.Err()
	}
	return cmd
}

func (a *app) listItems() (all []listItem, err error) {
	add := func(kind, name, summary string) { all = append(all, listItem{kind, name, summary}) }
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
