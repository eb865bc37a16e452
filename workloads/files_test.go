package workloads_test

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/workloads"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func utf16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

// specOf reads flags such as "key=a value=2 header".
func specOf(flags string, inputs []string) workloads.Spec {
	spec := workloads.Spec{Inputs: inputs}
	for _, flag := range strings.Fields(flags) {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "key":
			spec.Keys = append(spec.Keys, value)
		case "value":
			spec.Values = append(spec.Values, value)
		case "header":
			spec.Header = true
		case "no-header":
			spec.NoHeader = true
		case "comment":
			spec.Comment = value
		case "escape":
			spec.Escape = value
		case "skip-lines":
			spec.SkipLines = must(strconv.Atoi(value))
		case "no-quotes":
			spec.NoQuotes = true
		case "separator":
			spec.Separator = value
		case "decimal-mark":
			spec.DecimalMark = value
		case "decimals":
			spec.Decimals = new(int(value[0] - '0'))
		}
	}
	return spec
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "city,amount\nOslo,1.5\nNA,2\nOslo,1000.25\n"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":          clean,
		"tabs":           with(",", "\t"),
		"pipes":          with(",", "|"),
		"decimal commas": with(",", ";", ".", ","),
		"thousands":      with("1000.25", `"1,000.25"`),
		"french":         with(",", ";", ".", ",", "1000", "1\u00a0000"),
		"padded":         with(",", ", ", "1000.25", `"1000.25"`),
		"exponent":       with("1000.25", "1.00025E+3"),
		"spaces":         with(",", "   "),
		"crlf and bom":   "\ufeff" + with("\n", "\r\n"),
		"cr":             with("\n", "\r"),
		"no last end":    strings.TrimSpace(clean),
		"upper case":     with("city", " CITY "),
		"quoted":         with("Oslo", `"Oslo"`, "city", `"city"`),
		"empty rows":     "\n" + with("\n", "\n,\n \n"),
		"title":          "Sales by city\n\n" + clean,
		"padded title":   "Sales,\n,\n" + clean,
		"comments":       "# from the till, today\n" + with("NA", "#note\nNA"),
		"excel":          "sep=:\n" + with(",", ":"),
		"trailing comma": with("5\n", "5,\n", "2\n", "2,\n"),
		"header's comma": with("amount", "amount,"),
		"empty cell":     clean + "Oslo,\n",
		"utf-16":         utf16(clean),
		"gzip":           gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":           string(zstd.EncodeTo(nil, []byte(utf16(clean)))),
	} {
		for _, flags := range []string{"key=city value=amount", "key=1 value=2 header", "key=1 value=2"} {
			t.Run(name+" "+flags, func(t *testing.T) {
				lines, err := emit(t, builtin("sum"), specOf(flags, save(t, text)))
				if err != nil {
					t.Fatal(err)
				}
				wantLines(t, lines, `{"key":"NA","value":2} {"key":"Oslo","value":1001.75}`)
			})
		}
	}
}

// In these cases, "§" divides files, and a want that is not JSON is part of an error.
func TestFiles(t *testing.T) {
	many := strings.Repeat(fmt.Sprintf("a,%098d\n", 1), 6000) // more than a chunk
	for i, c := range []struct{ workload, flags, text, want string }{
		{"wordcount", "", "\ufeffa\u3000b\r\na§" + utf16("b é"), `{"key":"a","value":2} {"key":"b","value":2} {"key":"é","value":1}`},
		{"wordcount", "", "\ufeff\xff \xfe \ufffd", `{"key":"�","value":1} {"key":{"hex":"fe"},"value":1} {"key":{"hex":"ff"},"value":1}`},
		{"initials", "", "él éa " + strings.Repeat("x", 1<<20), `{"key":"x","value":1} {"key":"é","value":2}`},
		{"wordcount", "", " \n", "f0 has no words"},
		{"wordcount", "", "", "f0 is empty"},
		{"wordcount", "", "a\x00b\x00", "f0 is not text"},
		{"wordcount", "", gzipped(many)[:200], "f0 is cut short"},

		{"count", "key=1 separator=space", "% graph\n#from\tto\n1\t2\n# half way\n1 3\n1\t4\n", `{"key":"1","value":3}`},
		{"count", "key=1", "#from\tto\n1\t2\n", `{"key":"1","value":1}`},
		{"count", "key=dst", "# src dst\n1 2\n3 2\n", `{"key":"2","value":2}`},
		{"count", "key=1", "#fff,1\nred,2\n#fff,3\n", `{"key":"#fff","value":2} {"key":"red","value":1}`},
		{"count", "key=2", "1,\\N\n2,\n3, a\n", `{"key":" a","value":1} {"key":"","value":1} {"key":"\\N","value":1}`},
		{"count", "key=k", "k,v\na,1\n§v;K\n2;a\n§\n", `{"key":"a","value":2}`},
		{"count", "key=1", "Oslo\nNew York\nOslo\n", `{"key":"New York","value":1} {"key":"Oslo","value":2}`},
		{"count", "key=2 skip-lines=1", "Report,\n,\n1, \"a, b\"\n2, \"a, b\"\n", `{"key":"a, b","value":2}`},
		{"count", "key=1", "a,\nb,1\nb,2\n", `{"key":"a","value":1} {"key":"b","value":2}`},
		{"count", "key=1 separator=none", "a, b\na, b\n", `{"key":"a, b","value":2}`},
		{"count", "key=1,2", "ab,c\na,bc\n", `{"key":["a","bc"],"value":1} {"key":["ab","c"],"value":1}`},
		{"count", "key=2", "1\t5'10\"\n", `{"key":"5'10\"","value":1}`},
		{"count", "key=2 no-quotes", "1\t\"a\" b\n", `{"key":"\"a\" b","value":1}`},
		{"group", "key=k value=v", "k,v\na,x\na,x\n", `{"key":"a","value":["x","x"]}`},
		{"sort", "key=k", "k,v\na,x\n", `{"key":"a","value":{"k":"a","v":"x"}}`},
		{"join", "key=1 key=2", "a,1\nb,2\n§x|a\n", `{"key":"a","value":[["a","1"],["x","a"]]}`},
		{"cogroup", "key=1 value=2", "a,1\nb,2\n§a,x\nc,y\n", `{"key":"a","value":[["1"],["x"]]} {"key":"b","value":[["2"],[]]} {"key":"c","value":[[],["y"]]}`},

		// Comments.
		{"sum", "key=item value=n", "item\tn\n# of cogs\t4\nnut\t1\n% off\t6\n", `{"key":"# of cogs","value":4} {"key":"% off","value":6} {"key":"nut","value":1}`},
		{"sum", "key=1 value=2", "#a 1\n#b 2\nc 3\n#a 4\n", `{"key":"#a","value":5} {"key":"#b","value":2} {"key":"c","value":3}`},
		{"count", "key=1", "#a 1\n#a 2\n", `{"key":"#a","value":2}`},
		{"count", "key=1", "#a\nb\n#a\n", `{"key":"#a","value":2} {"key":"b","value":1}`},
		{"count", "key=1", "# Graph \r\n# Nodes: 3    Edges: 2\r\n# From\tTo\r\n1\t2\r\n1\t3\r\n", `{"key":"1","value":2}`},
		{"count", "key=1", "#a,1\nb,2\n#c\n", "f0:3: the table has 2 columns"},
		{"count", "key=1", "a,1\n#b,2,3\nc,4\n", "f0:2: the table has 2 columns"},
		{"count", "key=1", "1 2\n#1 3\n1 4\n", "f0:2: this may be a comment"},
		{"count", "key=1", "# old, new\na,x\nb,y\n", "f0:1: this may be a comment"},
		{"count", "key=1 header", "# old, new\nk,v\nb,y\n", "f0:1: this may be a comment"},
		{"count", "key=1 comment=none", "1 2\n#1 3\n", `{"key":"#1","value":1} {"key":"1","value":1}`},
		{"count", "key=1 comment=#", "#a,\"1\n\"#a\",2\n" + many + "#a,3\n", `{"key":"#a","value":1} {"key":"a","value":6000}`},
		{"count", "key=1 comment=//", "a,1\n", "--comment must be"},

		// Headers.
		{"count", "key=1", "town,n\na,1\nb,2\na,3\n", `{"key":"a","value":2} {"key":"b","value":1}`},
		{"count", "key=2", "day,town\n2020-01-02,a\n", `{"key":"a","value":1}`},
		{"count", "key=1 no-header", "town,n\na,1\n", `{"key":"a","value":1} {"key":"town","value":1}`},
		{"count", "key=1", "a,NA\nb,2\n", `{"key":"a","value":1} {"key":"b","value":1}`},
		{"count", "key=1", "a,none yet\nb,2\na,3\n", "f0:1: this may be a header"},
		{"count", "key=1", "k,v\na,#DIV/0!\nb,2\nc,3\n", "f0:1: this may be a header"},
		{"count", "key=1", "id,note\n1,\n1,\n", `{"key":"1","value":2}`},
		{"count", "key=1", "X,5\n1,6\n2,7\n", "f0:1: this may be a header"},
		{"count", "key=1", "a,\n\nb,1\nb,2\n", `{"key":"a","value":1} {"key":"b","value":2}`},
		{"count", "key=1 header", "Report,\n,\nk,v\na,x\n", `{"key":"a","value":1}`},
		{"count", "key=b", "k,v\na,1\nb,2\nc,3\n", `f0:1: the columns are "k", "v", unless the header is line 3: if so, pass --skip-lines 2`},
		{"count", "key=k skip-lines=2", "\"Sales\nwho,what\nk,v\n" + many, `{"key":"a","value":6000}`},
		{"count", "key=1", "k,v\na,1\nk,v\nb,2\n", "f0:3: this repeats the header"},
		{"count", "key=1", "k,v\n§k,v\na,1\n§k,v\n§a,2\na,3\n", `{"key":"a","value":3}`},
		{"count", "key=1", "a,1\na,2\n§b,unknown\nc,3\n", "f1:1: this may be a header"},
		{"count", "key=1", "k,v\na,x\n§k,v\nb,y\n", "f1:1: this may be a header"},

		// One column, or spaces.
		{"count", "key=1 header", "town\nSan Juan\nLa Paz\n", `{"key":"La Paz","value":1} {"key":"San Juan","value":1}`},
		{"count", "key=1 header", "room\nRoom 1\nRoom 2\n", `{"key":"Room 1","value":1} {"key":"Room 2","value":1}`},
		{"count", "key=1", "San Juan\nLa Paz\n", "f0:1: the lines may be one column"},
		{"count", "key=1", "1 2\n1 3\n4\n", "f0:1: the lines may be one column"},
		{"count", "key=1 header", "name\nLee, Ann\nRoy, Bo\n", "f0:2: the table has 1 columns"},
		{"count", "key=k", "k\n\"\"\na\n", `{"key":"","value":1} {"key":"a","value":1}`},

		// Quotes.
		{"count", "key=1", many + "\"b,1\na,1\nc\",1\n", "f0:6001: a quote joins lines 6001 to 6003, which could be rows: pass --no-quotes"},
		{"count", "key=1 escape=quote", "\"b,1\nc\",1\n", `{"key":"b,1\nc","value":1}`},
		{"count", "key=2", "1,x\n2,\"Elm St\nLima, Peru\"\n", `{"key":"Elm St\nLima, Peru","value":1} {"key":"x","value":1}`},
		{"count", "key=1", "1\t\"a\" b\n", "f0:1: a quoted field"},
		{"sum", "key=k value=v", "k,v\n\"2\\\" pin\",2\n\"2\\\" pin\",3\n\"\\\\,\",1\n", `{"key":"2\" pin","value":5} {"key":"\\,","value":1}`},
		{"count", "key=1", many + "\"b\\\"\",1\n", `{"key":"a","value":6000} {"key":"b\"","value":1}`},
		{"count", "key=1", "\"C:\\\",1\n", `{"key":"C:\\","value":1}`},
		{"count", "key=1 escape=quote", "\"a\\\"b\",1\n", "pass --escape backslash"},

		{"sum", "key=k value=v", "k,v\na,1\na,\nb, \n", `{"key":"a","value":1} {"key":"b","value":0}`},
		{"sum", "key=k value=v", "k,v\na,1,\nb,2,\na,3,\n", `{"key":"a","value":4} {"key":"b","value":2}`},
		{"sum", "key=k value=v", "k,v\na,1,\nb,2,5\n", "f0:3: the table has 2 columns, but this row has 3"},
		{"sum", "key=1 value=2", "a\t0,5\n§a\t1.000\n", `{"key":"a","value":1000.5}`},
		{"sum", "key=1 value=2", "a,0.1\na,0.2\nb,-0.05\n", `{"key":"a","value":0.3} {"key":"b","value":-0.05}`},
		{"sum", "key=1 value=2", "a\t−1 234.567\n", `{"key":"a","value":-1234.567}`},
		{"sum", "key=1 value=2", many + "a,0.001\n", `{"key":"a","value":6000.001}`},
		{"sum", "key=1 value=2 decimals=1", "a,0.25\na,0.12345678901234567890123\n", `{"key":"a","value":0.4}`},
		{"sum", "key=1 value=2 decimal-mark=,", "a;1.234\n", `{"key":"a","value":1234}`},
		{"sum", "key=1 value=2", "a,9223372036854775807\na,5\na,-6\n", `{"key":"a","value":9223372036854775806}`},
		{"sum", "key=1 value=2", "a,9223372036854775807\na,1\n", `key "a" is 9223372036854775808, which overflows`},
		{"sum", "key=1 value=2", "a,92233720368547758.07\na,0.01\n", `key "a" is 92233720368547758.08, which overflows 64 bits: round the values`},
		{"sum", "key=1 value=2", "a,1e-18\nb,10\n", "f0:2: the value \"10\" overflows 64 bits with the column's 18 decimals"},
		{"sum", "key=1 value=2", "a\t1,234\n", `f0:1: the value "1,234" may have decimals or thousands`},
		{"sum", "key=1 value=2", "a;1.234\n", "--decimal-mark"},
		{"sum", "key=1 value=2", "a\t1.5\nb\t1,5\n", "f0:2: "},
		{"sum", "key=1 value=2", many + "a,NaN\n", `f0:6001: the value "NaN" is not a number`},
		{"sum", "key=1 value=2", "k,v\na,x\n", "pass --header"},
		{"sum", "key=1", "a,1\n", "--value"},

		{"count", "key=1", "\"a\nb\",1\n" + many + "a\n", "f0:6003: the table has 2 columns, but this row has 1"},
		{"count", "key=1", "a,1\nb,\"2\nc,3\n", "f0:2: a quoted field"},
		{"count", "key=1", "a;1,5\nb;2,5\n", "choose one with --separator"},
		{"count", "key=town", "Report\ncity,amount\na,1\n", `"town" is no column: they are "city", "amount"`},
		{"count", "key=a", "a,a\n1,2\n", "both named"},
		{"count", "key=3", "a,1\n", "1 to 2"},
		{"count", "", "a,1\n", "--key"},
		{"count", "key=k", "k,v\n", "has no rows"},
		{"join", "key=1", "a,1\n", "--input twice"},
		{"join", "key=1 key=1,2", "a,1\n§a,1\n", "as many columns"},
		{"join", "key=1", strings.Repeat("a\n", 50_000) + "§" + strings.Repeat("a\n", 50_000), `2,500,000,000 rows, 2,500,000,000 of them for key "a"`},
	} {
		t.Run(fmt.Sprint(i, c.workload, " ", c.flags), func(t *testing.T) {
			lines, err := emit(t, builtin(c.workload), specOf(c.flags, save(t, strings.Split(c.text, "§")...)))
			if err == nil {
				wantLines(t, lines, c.want)
			} else if !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %q, want %s", err, c.want)
			}
		})
	}
}

func TestNoteGivesEveryDecision(t *testing.T) {
	paths := save(t, "Sales\nk;v\n\"a\\\"\";1,5;\n;\n#b;\n", "a\t1\n")
	d := must(dataset.Prepare(t.Context(), builtin("sum"), specOf("key=1 value=2", paths), t.TempDir()))
	want := []string{
		paths[0] + `: columns: 2, separator: ';', quotes: " escaped as \", header: line 2 (--header=false if it is a row), decimal mark: ',', ` +
			"comment or title lines skipped: 1, rows of only separators skipped: 1, rows that start with # or % (--comment skips them): 1, " +
			"rows with empty fields past the last column: 1, empty cells summed as 0: 1",
		paths[1] + `: columns: 2, separator: tab, quotes: " escaped as \", header: none (--header if line 1 is one), decimal mark: ','`,
	}
	if !slices.Equal(d.Notes, want) {
		t.Errorf("got  %q\nwant %q", d.Notes, want)
	}
}

func TestFolderSkipsWhatIsNotText(t *testing.T) {
	folder := filepath.Dir(save(t, "\x00PNG", "a a", "", gzipped("a"))[0])
	d := must(dataset.Prepare(t.Context(), builtin("wordcount"), workloads.Spec{Inputs: []string{folder}}, t.TempDir()))
	if d.Records != 3 || !slices.Contains(d.Notes, "skipped as not text: "+filepath.Join(folder, "f0")) {
		t.Errorf("%d words, notes %q", d.Records, d.Notes)
	}
}

func TestSampleKeepsTheSkew(t *testing.T) {
	// The hot key holds 30% of the rows, all together, as in a sorted file.
	const rows, share = 40_000, 0.25
	var text strings.Builder
	for i := range rows {
		key := fmt.Sprint(i % 1000)
		if i >= rows/2 && i < rows*8/10 {
			key = "hot"
		}
		fmt.Fprintf(&text, "%s %0120d\n", key, i)
	}
	plain, packed := save(t, text.String()), save(t, gzipped(text.String()))
	for _, c := range []struct {
		workload string
		inputs   []string
		perRow   int
	}{{"count", plain, 1}, {"count", packed, 1}, {"wordcount", plain, 2}, {"wordcount", packed, 2}} {
		w, spec := builtin(c.workload), workloads.Spec{Inputs: c.inputs, Keys: []string{"1"}, Sample: share}
		total, most := counts(must(emit(t, w, spec)))
		kept, hot := float64(total/c.perRow)/rows, float64(most*c.perRow)/float64(total)
		if math.Abs(kept-share) > 0.01 || math.Abs(hot-0.3) > 0.02 {
			t.Errorf("%s of %s: kept %.3f, and the hot key has %.3f", c.workload, c.inputs, kept, hot)
		}
	}

	// Every sampled row keeps its match.
	names := "hot x\n"
	for i := range 1000 {
		names += fmt.Sprintln(i, "x")
	}
	spec := workloads.Spec{Inputs: append(save(t, names), plain...), Keys: []string{"1"}, Sample: share}
	d := must(dataset.Prepare(t.Context(), builtin("join"), spec, t.TempDir()))
	estimate := float64(must(dataset.EstimateOf(builtin("join"), spec)).Bytes) / float64(d.Bytes)
	if d.Files[0].Records != 1001 || d.Answer.Rows() != d.Files[1].Records || math.Abs(d.Share-share) > 0.01 || math.Abs(estimate-1) > 0.1 {
		t.Errorf("%+v, estimated at %.2f of its size", d, estimate)
	}
}

func TestSampleOfRowsThatSpanLines(t *testing.T) {
	// Past the first chunk, a block may start inside a quoted field.
	filler := strings.Repeat("x", 200)
	text := strings.Repeat("a,"+filler+"\n", 3000) + strings.Repeat("a,\""+filler+"\nb,c\n\"\n", 8000)
	lines := must(emit(t, builtin("count"), workloads.Spec{Inputs: save(t, text), Keys: []string{"1"}, Sample: 0.5}))
	if total, _ := counts(lines); len(lines) != 1 || total < 5200 || total > 5800 {
		t.Errorf("got %v", lines)
	}
}
