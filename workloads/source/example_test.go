package source_test

import (
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A join of two inputs, whose keys have two columns.
func Example() {
	layout := shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}
	input := func(records int64, value string) *source.Source {
		return &source.Source{
			Layout: layout,
			Key:    source.Field{Kind: source.Columns, Names: []string{"country", "shop"}},
			Read: func(_ context.Context, emit func(shuffle.Batch) error) error {
				b := shuffle.Batch{Layout: layout}
				for i := range records {
					key := source.AppendColumn(nil, 0, "NO")
					b.Append(source.AppendColumn(key, 1, fmt.Sprint(i%100)), []byte(value))
					if b.Len == 1000 || i == records-1 {
						if err := emit(b); err != nil {
							return err
						}
						b.Reset()
					}
				}
				return nil
			},
		}
	}
	sales := workloads.Workload{
		Name: "sales", Summary: "sales joined with their shops", Op: shuffle.Join,
		Defaults: source.Spec{Records: 2},
		Sources: func(spec source.Spec) ([]*source.Source, error) {
			return []*source.Source{input(spec.Records, "a sale"), input(100, "a shop")}, nil
		},
	}

	// Add sales to the catalog that cli.Main gets. To see its first input without that:
	sources, err := sales.Sources(sales.Defaults)
	if err != nil {
		panic(err)
	}
	first := sources[0]
	err = first.Read(context.Background(), func(b shuffle.Batch) error {
		for key, value := range b.All() {
			fmt.Printf("%s %s\n", first.Key.AppendJSON(nil, key), first.Value.AppendJSON(nil, value))
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	// Output:
	// {"country":"NO","shop":"0"} "a sale"
	// {"country":"NO","shop":"1"} "a sale"
}
