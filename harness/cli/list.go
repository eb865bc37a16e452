package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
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
		all, err := a.listItems()
		if err != nil {
			return err
		}
		if *format == render.JSON {
			byKind := map[string][]suite.Item{}
			for _, item := range all {
				byKind[item.Kind+"s"] = append(byKind[item.Kind+"s"], item)
			}
			return render.WriteJSON(a.stdout, byKind)
		}
		p := render.NewPrinter(a.stdout, *format)
		for _, items := range slicex.GroupBy(all, func(item suite.Item) string { return item.Kind }) {
			t := render.Table{Columns: render.Columns(items[0].Kind, "what it is")}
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

func (a *app) listItems() ([]suite.Item, error) {
	all := suite.Items(a.catalog)
	for _, name := range suite.Builtin {
		s, err := suite.Load(name)
		if err != nil {
			return nil, err
		}
		all = append(all, suite.Item{Kind: "suite", Name: s.Name, Summary: s.Summary})
	}
	return all, suite.CheckNames(a.catalog)
}
