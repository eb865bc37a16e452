// Package delimited reads columns of delimited files as records: CSV, the same with other
// separators, and edge lists. [Reader.Sources] is the way in.
//
// The first rows of each file decide its separator (separator.go), its header (header.go)
// and its decimal mark (amounts.go). One goroutine then cuts the file between rows
// (read.go), and every core parses the chunks (parser.go).
package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// Values says what a record's value is.
type Values int

// The kinds of value.
const (
	// Texts is the columns of Spec.Values, or else the whole row.
	Texts Values = iota
	// Amounts is one column, as a number to sum.
	Amounts
	// Ones sum to a count.
	Ones
)

// A Reader reads the tables of one workload.
type Reader struct {
	Values Values
	// Pair makes two inputs of two paths. Otherwise all paths are one input.
	Pair bool
}

const maxDecimals = 18

// Sources checks the spec against the start of each input's first file.
func (r Reader) Sources(spec source.Spec) ([]*source.Source, error) {
	if err := r.check(spec); err != nil {
		return nil, err
	}
	paths := [][]string{spec.Inputs}
	if r.Pair {
		paths = [][]string{spec.Inputs[:1], spec.Inputs[1:]}
	}
	var sources []*source.Source
	for i := range paths {
		in := &input{spec: spec, kind: r.Values, dialect: dialectOf(spec), keys: columnList(spec.Keys, i), values: columnList(spec.Values, i)}
		if err := in.open(paths[i]); err != nil {
			return nil, err
		}
		sources = append(sources, &in.Source)
	}
	// Sampling both sides would lose most matches, so the smaller stays whole.
	if r.Pair && sources[0].Bytes < sources[1].Bytes {
		sources[0].Share = 1
	} else if r.Pair {
		sources[1].Share = 1
	}
	for _, s := range sources {
		s.Bytes = int64(s.Share * float64(s.Bytes))
	}
	return sources, nil
}

func (r Reader) check(spec source.Spec) error {
	switch {
	case r.Pair && len(spec.Inputs) != 2:
		return fmt.Errorf("a join or cogroup takes --input twice, once for each side, and got %d", len(spec.Inputs))
	case r.Pair && max(len(spec.Keys), len(spec.Values)) > 2:
		return errors.New("a join or cogroup takes --key and --value once, or once for each input")
	case r.Pair && len(columnList(spec.Keys, 0)) != len(columnList(spec.Keys, 1)):
		return fmt.Errorf("--key %s and --key %s must have as many columns", spec.Keys[0], spec.Keys[1])
	case !r.Pair && max(len(spec.Keys), len(spec.Values)) > 1:
		return errors.New("only a join or cogroup repeats --key or --value: list several columns as --key a,b")
	case r.Values == Amounts && len(columnList(spec.Values, 0)) != 1:
		return errors.New("sum needs one column of numbers: name it with --value")
	case !slices.Contains([]string{"", ".", ","}, spec.DecimalMark):
		return fmt.Errorf("--decimal-mark must be a point or a comma, not %q", spec.DecimalMark)
	case spec.Decimals != nil && (*spec.Decimals < 0 || *spec.Decimals > maxDecimals):
		return fmt.Errorf("--decimals must be from 0 to %d, not %d", maxDecimals, *spec.Decimals)
	case spec.SkipLines < 0:
		return fmt.Errorf("--skip-lines must be from 0 up, not %d", spec.SkipLines)
	case !slices.Contains([]string{"", "quote", "backslash"}, spec.Escape):
		return fmt.Errorf("--escape must be quote or backslash, not %q", spec.Escape)
	case spec.Comment != "" && spec.Comment != "none" && !isMark(spec.Comment):
		return fmt.Errorf("--comment must be one ASCII character or none, not %q", spec.Comment)
	case spec.Separator != "":
		_, err := parseSeparator(spec.Separator)
		return err
	}
	return nil
}

// columnList returns the i-th input's columns, from flags given once or for each.
func columnList(flags []string, i int) []string {
	if len(flags) == 0 || flags[min(i, len(flags)-1)] == "" {
		return nil
	}
	list := strings.Split(flags[min(i, len(flags)-1)], ",")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}

// An input is the files of one side of a job.
type input struct {
	*textfile.Input
	spec         source.Spec
	kind         Values
	keys, values []string
	amounts      amounts
	// dialect, firstFile and numberFormat are what earlier files pass on to later ones.
	dialect      dialect
	firstFile    firstFile
	numberFormat numberFormat
	// readAll rules out sampling by blocks, after a block did not parse.
	readAll bool
}

func (in *input) open(paths []string) (err error) {
	if in.Input, err = textfile.Open(paths, in.spec); err != nil {
		return err
	}
	in.Layout, in.Read = shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}, in.read
	if len(in.keys) > 1 {
		in.Key.Kind = source.Columns
	}
	if in.kind != Texts {
		in.Layout.Value, in.Value.Kind = 8, source.Number
	} else if len(in.values) != 1 {
		in.Value.Kind = source.Columns
	}
	if in.spec.Decimals != nil {
		in.amounts.decimals, in.amounts.round = *in.spec.Decimals, true
	}

	var p *parser
	for i := 0; i < len(in.Files) && in.firstFile.path == ""; i++ {
		if p, err = in.parser(in.Files[i]); err != nil {
			return err
		}
	}
	b := shuffle.Batch{Layout: in.Layout}
	text := p.head.Text[p.start:]
	text = text[:p.cut(text)]
	if err := p.parse(&b, text, p.firstLine, 1); err != nil && !in.mayEscape(err) {
		return p.locate(err)
	}
	in.amounts.decimals = max(in.amounts.decimals, int(in.amounts.needed.Load()))
	in.Bytes = in.Estimate(p.head, len(text), b)
	return nil
}

// hasHeader reports whether the flags say that there is one.
func (in *input) hasHeader() bool { return in.spec.Header || len(in.names()) > 0 }

// mayEscape reports whether reading again with backslash escapes may get past an error.
func (in *input) mayEscape(err error) bool {
	return in.spec.Escape == "" && errors.Is(err, errBackslash)
}

// names lists the columns that were asked for by name.
func (in *input) names() []string {
	return slices.DeleteFunc(slices.Concat(in.keys, in.values), func(column string) bool {
		_, err := strconv.Atoi(column)
		return err == nil
	})
}
