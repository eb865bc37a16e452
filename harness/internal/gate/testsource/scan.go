// Package testsource reads and edits the source of Go tests: which benchmarks
// it declares, which files it names, and what is left of it once the parts that
// do not compile are taken out.
package testsource

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Benchmarks lists the benchmark functions of a file. Of one with a syntax
// error, it lists those that can be made out.
func Benchmarks(file string) ([]string, error) {
	source, err := os.ReadFile(file)
	if err != nil || !bytes.Contains(source, []byte("Benchmark")) {
		return nil, err
	}
	syntax, _ := parser.ParseFile(token.NewFileSet(), file, source, parser.SkipObjectResolution|parser.AllErrors) // the build reports it
	var names []string
	for _, decl := range syntax.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil {
			rest, ok := strings.CutPrefix(f.Name.Name, "Benchmark")
			if first, _ := utf8.DecodeRuneInString(rest); ok && !unicode.IsLower(first) {
				names = append(names, f.Name.Name)
			}
		}
	}
	return names, nil
}

// FileNames is a set of the path elements, and patterns for them, that appear
// in the strings and go:embed lines of some source.
type FileNames map[string]bool

// Scan adds the names in some Go files of dir.
func (n FileNames) Scan(dir string, files []string) error {
	for _, file := range files {
		source, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		n.add(source)
	}
	return nil
}

func (n FileNames) add(source []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, scanner.ScanComments)
	for importing := false; ; {
		var paths []string
		switch _, kind, text := s.Scan(); kind {
		case token.EOF:
			return
		case token.IMPORT, token.FUNC, token.VAR, token.CONST, token.TYPE:
			importing = kind == token.IMPORT
		case token.STRING:
			if value, err := strconv.Unquote(text); err == nil && !importing {
				paths = []string{value}
			}
		case token.COMMENT:
			if patterns, ok := strings.CutPrefix(text, "//go:embed "); ok {
				paths = strings.Fields(strings.NewReplacer(`"`, "", "all:", "").Replace(patterns))
			}
		default:
		}
		for _, p := range paths {
			for part := range strings.SplitSeq(p, "/") {
				if len(part) < 256 && strings.ContainsFunc(part, unicode.IsLetter) {
					n[part] = true
				}
			}
		}
	}
}

// Has tells whether the source spells this name of a file or folder, or a
// pattern with "*" that matches it.
func (n FileNames) Has(name string) bool {
	for pattern := range n {
		if matched, _ := path.Match(pattern, name); matched && strings.Contains(pattern, "*") { // most strings are no pattern
			return true
		}
	}
	return n[name]
}
