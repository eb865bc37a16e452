package render

import (
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

func printed(t *testing.T, format Format, write func(*Printer)) string {
	t.Helper()
	var out strings.Builder
	p := NewPrinter(&out, format)
	if write(p); p.Err() != nil {
		t.Fatal(p.Err())
	}
	return out.String()
}

func TestTable(t *testing.T) {
	table := Table{
		Columns: []Column{{Title: "impl"}, {Title: "time", Right: true}},
		Rows:    [][]Cell{{{"a|<b>\x1b[2J", Good}, {Text: "1 s"}}, Cells("short")},
	}
	for format, want := range map[Format]string{
		Text: `impl      time
────────  ────
a|<b>[2J   1 s
short
`,
		Markdown: `| impl | time |
|:--|--:|
| a\|&lt;b&gt;\[2J | 1 s |
| short |  |
`} {
		if got := printed(t, format, func(p *Printer) { p.Table(table) }); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestEverythingFitsAndLosesOnlyOptionalColumns(t *testing.T) {
	long := strings.Repeat("鯨", 90) + "/" + strings.Repeat("q", 150)
	got := printed(t, Text, func(p *Printer) {
		p.colour = true
		p.Heading(long)
		p.List(long)
		p.Table(Table{
			Columns: []Column{{Title: "name"}, {Title: "extra", Optional: true}, {Title: "verdict"}},
			Rows:    [][]Cell{{{long, Bad}, {Text: "dropped"}, {Text: "kept"}}},
		})
	})
	for line := range strings.Lines(got) {
		if width := twwidth.Width(strings.TrimSuffix(line, "\n")); width > Width {
			t.Errorf("%d columns: %q", width, line)
		}
	}
	if strings.Count(got, "鯨") != 270 || strings.Count(got, "q") != 450 || strings.Contains(got, "dropped") ||
		!strings.Contains(got, "kept") || !strings.Contains(got, "\x1b[31m") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"[a](http://b)":   `\[a\](http\://b)`,
		"1. one\n# two":   `1\. one \# two`,
		"- *x* `y`\u202e": "\\- \\*x\\* \\`y\\`",
		"-5.0%":           "-5.0%",
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("escapeMarkdown(%q) = %q, want %q", text, got, want)
		}
	}
	if got := printed(t, Markdown, func(p *Printer) { p.Code("```\nx") }); got != "````\n```\nx\n````\n" {
		t.Errorf("code escaped its fence: %q", got)
	}
}

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0.081234), "81.2 ms"}, {Duration(0.9997), "1.00 s"}, {Duration(12.5e-9), "12.5 ns"}, {Duration(700), "11m40s"},
		{Bytes(512), "512 B"}, {Bytes(100 << 10), "100 KiB"}, {Bytes(1020 << 20), "1.00 GiB"},
		{Count(1e6), "1,000,000"}, {Count(2.5), "2.5"}, {Count(16), "16"}, {Percent(-0.05), "-5.0%"}, {Ratio(12.34), "12.3×"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
