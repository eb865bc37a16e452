// Package acceptance finds the slowdowns that a pull request's description accepts.
package acceptance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/internal/textio"
)

// Read gives an acceptance for each line of a Markdown file like
// "bench-accept: REGEXP=15%", which may be a list item or in backticks. Only
// lines that a reviewer sees as the author's own words count.
func Read(path string) ([]verdict.Acceptance, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, err = io.ReadAll(textio.Decode(bytes.NewReader(text))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	directive := regexp.MustCompile("^\\s*(?:[-*+]\\s+)?`?(?i:bench-accept):\\s*`?(.*)")
	// Rendering would drop the "*" and "\" of an expression. So each directive is read from the
	// source, and a random mark in its line shows whether the rendered page has it.
	lines := strings.Split(string(text), "\n")
	unique := rand.Text()
	mark := func(line int) string { return fmt.Sprint(unique, line, "X") }
	marked := slices.Clone(lines)
	for i, line := range lines {
		if directive.MatchString(line) {
			marked[i] = strings.Replace(line, ":", mark(i)+":", 1)
		}
	}
	visible, err := visibleText(strings.Join(marked, "\n"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var accepted []verdict.Acceptance
	for i, line := range lines {
		if marked[i] == line || !strings.Contains(visible, mark(i)) {
			continue
		}
		shown, _, _ := strings.Cut(directive.FindStringSubmatch(line)[1], "<!--")
		a, err := verdict.ParseAcceptance(strings.TrimSpace(shown))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		accepted = append(accepted, a)
	}
	return accepted, nil
}

// unseen are the elements whose text is hidden, folded away, struck out or quoted.
var unseen = []string{"script", "style", "template", "details", "del", "s", "strike", "blockquote"}

func visibleText(markdown string) (string, error) {
	var page bytes.Buffer
	if err := goldmark.New(goldmark.WithRendererOptions(markdownhtml.WithUnsafe())).Convert([]byte(markdown), &page); err != nil {
		return "", err
	}
	root, err := html.Parse(&page)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	var collect func(*html.Node)
	collect = func(n *html.Node) {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		} else if !slices.Contains(unseen, n.Data) {
			for child := range n.ChildNodes() {
				collect(child)
			}
		}
	}
	collect(root)
	return text.String(), nil
}
