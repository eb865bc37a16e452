package render

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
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

// EscapeMarkdown makes text one line of Markdown that shows as that text.
func EscapeMarkdown(text string) string {
	return listMarker.ReplaceAllString(inlineMarkup.Replace(strings.TrimSpace(Clean(text))), `$1\$2$3`)
}

// wrap breaks text into lines of at most width columns: at a space, failing
// that after a slash, and failing that anywhere.
func wrap(text string, width int) []string {
	var lines []string
	for {
		end := prefixWithin(text, width)
		if end == len(text) {
			return append(lines, text)
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		} else if slash := strings.LastIndexByte(text[:end], '/'); slash > 0 {
			end = slash + 1
		}
		lines = append(lines, text[:end])
		text = strings.TrimLeft(text[end:], " ")
	}
}

// prefixWithin is the length of the longest start of text that fits, and at least one character.
func prefixWithin(text string, width int) int {
	for at, r := range text {
		if r < unicode.MaxASCII {
			width--
		} else {
			width -= twwidth.Width(string(r))
		}
		if width < 0 && at > 0 {
			return at
		}
	}
	return len(text)
}
