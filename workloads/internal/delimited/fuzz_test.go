package delimited

import (
	"bytes"
	"encoding/csv"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// Text cut where the dialect says must give the rows of the whole, and of encoding/csv.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{"a,b\r\n\r\nc,\n", "\"a\n\"\"b\",c\nd,5\"\n\"e\",f", "a,\"b\"c\nd\n", "a\n\"b"} {
		f.Add([]byte(seed), uint(9), false, false)
		f.Add([]byte(strings.ReplaceAll(seed, ",", ", ")), uint(9), true, false)
		f.Add([]byte(strings.ReplaceAll(seed, `""`, `\"`)), uint(9), false, true)
	}
	f.Fuzz(func(t *testing.T, text []byte, at uint, padded, backslash bool) {
		d := dialect{separator: ',', newline: '\n', quotes: true, padded: padded, backslash: backslash}
		read := func(chunks ...[]byte) (rows []row, fields [][]string, err error) {
			line := 1
			for i := 0; i < len(chunks) && err == nil; i++ {
				err = d.rows(chunks[i], line, func(r row) error {
					r.fields = slices.Clone(r.fields)
					rows, fields = append(rows, r), append(fields, r.fields)
					return nil
				})
				line += d.lines(chunks[i])
			}
			return rows, fields, err
		}
		whole, fields, err := read(text)
		cut := d.cut(text[:at%uint(len(text)+1)])
		if parts, _, partsErr := read(text[:cut], text[cut:]); !reflect.DeepEqual(whole, parts) || !reflect.DeepEqual(err, partsErr) {
			t.Fatalf("whole: %v, %v; cut at %d: %v, %v", whole, err, cut, parts, partsErr)
		}
		r := csv.NewReader(bytes.NewReader(text))
		r.FieldsPerRecord, r.TrimLeadingSpace = -1, padded
		want, strictErr := r.ReadAll()
		blank := func(f []string) bool { return !slices.ContainsFunc(f, filled) }
		fields, want = slices.DeleteFunc(fields, blank), slices.DeleteFunc(want, blank)
		// encoding/csv has no backslash escapes, and takes any white space for padding.
		otherSpace := bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) && !strings.ContainsRune(padding+"\n", r) })
		if strictErr == nil && !backslash && (!padded || !otherSpace) && (err != nil || !slices.EqualFunc(fields, want, slices.Equal)) {
			t.Fatalf("got %q, %v; want %q", fields, err, want)
		}
	})
}

// Every row is a record, the header, or counted in the notes.
func FuzzNoRowIsLost(f *testing.F) {
	for _, seed := range []string{"sep=;\nTitle\n\na;b\n1;2\n", "# a b\n1 2\n", "#\n%\n", "\"", "a\rb\r", "t,\n,\na,b\n#c,1,\n# d\n"} {
		f.Add([]byte(seed), "a", true)
		f.Add([]byte(seed), "1", false)
	}
	f.Fuzz(func(t *testing.T, text []byte, key string, header bool) {
		in := &input{Input: new(textfile.Input), spec: source.Spec{Header: header}, kind: Ones, keys: []string{key}}
		in.dialect = dialectOf(in.spec)
		p := &parser{in: in, head: textfile.Chunk{Text: text}}
		b := shuffle.Batch{Layout: shuffle.Layout{Key: shuffle.Variable, Value: 8}}
		if p.detectFormat() != nil || p.parse(&b, text[p.start:], p.firstLine, 1) != nil {
			return
		}
		rows := 0
		err := p.rows(text, 1, func(r row) error {
			if !r.empty() && r.line != p.headerLine {
				rows++
			}
			return nil
		})
		if told := b.Len + int(p.counts[commentLine].Load()); err == nil && told != rows {
			t.Errorf("%d rows, but %d records and skipped lines: %+v", rows, told, p.format)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-1,234.50", ".5", "5.", "1e-3", "+12E2", "-9223372036854775808", "9223372036854775808", "0.05", "922337203685477580.75"} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, decimals uint8) {
		n, ok := parseNumber(text, '.')
		if !ok {
			return
		}
		exact, ok := new(big.Rat).SetString(strings.ReplaceAll(strings.TrimSpace(text), ",", ""))
		if !ok {
			t.Fatalf("%q passed as a number", text)
		}
		times := func(decimals int) *big.Rat {
			scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil))
			return scale.Mul(scale, exact)
		}
		want, _ := new(big.Int).SetString(times(int(decimals)).FloatString(0), 10)
		if got, fits := n.scaled(int(decimals)); fits != want.IsInt64() || fits && got != want.Int64() || !times(n.decimals()).IsInt() {
			t.Errorf("%q at %d decimals of %d: %d, %v; want %v", text, decimals, n.decimals(), got, fits, want)
		}
	})
}

func TestNotNumbers(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1,5", "0,123", "1234,567", "1,234,", "1.2.3", "1e", "1e9999", "0x10", "1_000", "Inf", "5%"} {
		if _, ok := parseNumber(text, '.'); ok {
			t.Errorf("%q passed", text)
		}
	}
}
