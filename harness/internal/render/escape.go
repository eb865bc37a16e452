package render

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// Clean makes text one line that cannot steer a terminal: line ends and tabs
// become spaces, and other control characters go.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)
}

var (
	inlineMarkup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`, `|`, `\|`, `~`, `\~`, `#`, `\#`, `$`, `\$`, `@`, `\@`,
		`<`, `&lt;`, `>`, `&gt;`, `&`, `&amp;`, `://`, `\://`, `www.`, `www\.`)
	// listMarker matches the start of a list item or a rule.
	listMarker = regexp.MustCompile(`^(\d*)([-+.)])( |--)`)
)

// escapeMarkdown makes text one line of Markdown that shows as that text.
func escapeMarkdown(text string) string {
	return listMarker.ReplaceAllString(inlineMarkup.Replace(strings.TrimSpace(Clean(text))), `$1\$2$3`)
}

// EscapeHTML makes text one line that HTML and SVG show as that text.
func EscapeHTML(text string) string { return html.EscapeString(notInXML.Replace(Clean(text))) }

// notInXML drops the two characters that XML has no way to write, and that Clean keeps.
var notInXML = strings.NewReplacer("\ufffe", "", "\uffff", "")

// eachLine has a line for each item.
func eachLine[T any](items []T, line func(T) string) string {
	return strings.Join(slicex.Map(items, line), "\n")
}

// clean is [Clean] for each line.
func (c code) clean() string {
	return eachLine(strings.Split(strings.TrimRight(string(c), "\n"), "\n"), Clean)
}
