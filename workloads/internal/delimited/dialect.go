package delimited

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/workloads/source"
)

const commentMarks, padding = "#%", " \t"

// Two values of a separator do not stand for one character.
const (
	blanks      = ' ' // any run of spaces and tabs
	noSeparator = 0   // each line is one field
)

// A dialect says how a file's text divides into rows and fields.
type dialect struct {
	separator byte
	// newline is '\n', with or without '\r' before it, or '\r' alone.
	newline byte
	quotes  bool
	// padded says that spaces after a separator are part of it, as in "a, b".
	padded bool
	// backslash says that a quoted field may hold \" and \\, as Spark writes them.
	backslash bool
	// comment starts the lines to skip, unless it is 0. commentChosen says that
	// the user named it, or said that there is none.
	comment       byte
	commentChosen bool
}

// dialectOf returns what the flags say of every file.
func dialectOf(spec source.Spec) dialect {
	d := dialect{newline: '\n', quotes: !spec.NoQuotes, backslash: spec.Escape == "backslash", commentChosen: spec.Comment != ""}
	if isMark(spec.Comment) {
		d.comment = spec.Comment[0]
	}
	return d
}

// isMark reports whether text is one character that may divide fields or start a comment.
func isMark(text string) bool {
	return len(text) == 1 && text[0] < 0x80 && !strings.ContainsAny(text, "\x00\"\r\n")
}

var separatorNames = map[byte]string{'\t': "tab", blanks: "space", noSeparator: "none"}

func parseSeparator(name string) (byte, error) {
	if strings.EqualFold(name, `\t`) {
		return '\t', nil
	}
	for separator, known := range separatorNames {
		if strings.EqualFold(name, known) {
			return separator, nil
		}
	}
	if !isMark(name) {
		return 0, fmt.Errorf("--separator must be one ASCII character, tab, space or none, not %q", name)
	}
	return name[0], nil
}

func separatorName(separator byte) string {
	return cmp.Or(separatorNames[separator], fmt.Sprintf("%q", rune(separator)))
}

// looksLikeComment reports whether a row starts with # or %, unless --comment says what a comment is.
func (d dialect) looksLikeComment(r row) bool {
	return !d.commentChosen && r.text[0] != '"' && r.fields[0] != "" && strings.IndexByte(commentMarks, r.fields[0][0]) >= 0
}

// looksLikeNote tells "# a note" from "#fff".
func (d dialect) looksLikeNote(r row) bool {
	return d.looksLikeComment(r) && strings.HasPrefix(strings.TrimLeft(r.text, commentMarks), " ")
}
