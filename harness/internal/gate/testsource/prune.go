package testsource

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Pruner removes the declarations that do not compile from some files. Code that used them fails the
// next build, and is removed in the next call. Lines keep their numbers.
type Pruner struct {
	// Editable tells, given an absolute path, whether a file may be changed.
	Editable func(file string) bool
	// Causes gives, by name, the error for which a declaration was taken out.
	Causes map[string]string
}

var (
	errorLine  = regexp.MustCompile(`(?m)^(\S.*\.go):(\d+):(?:(\d+):)? (.*)$`)
	importName = regexp.MustCompile(`(\w*)(/v\d+)?.$`)
	undefined  = regexp.MustCompile(`^undefined: (\w+)$`)
)

// Prune acts on the output of a build that failed in dir. An error says that
// nothing can be taken out without changing what the rest would do.
func (p *Pruner) Prune(dir, output string) error {
	byFile := map[string][]scanner.Error{}
	for _, m := range errorLine.FindAllStringSubmatch(output, -1) {
		file := m[1]
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if p.Editable(file) {
			line, _ := strconv.Atoi(m[2]) // the pattern allows only digits
			column, _ := strconv.Atoi(m[3])
			byFile[file] = append(byFile[file], scanner.Error{Pos: token.Position{Line: line, Column: max(column, 1)}, Msg: m[4]})
		}
	}
	progress := false
	for file, errs := range byFile {
		changed, err := p.pruneFile(file, errs)
		if err != nil {
			return err
		}
		progress = progress || changed
	}
	if !progress {
		return errors.New(strings.Join(strings.Fields(fmt.Sprintf("%.300s", output)), " "))
	}
	return nil
}

// An edit replaces a span of source with text. The span's line ends are kept.
type edit struct {
	from, to token.Pos
	text     string
}

func (p *Pruner) pruneFile(file string, errs []scanner.Error) (changed bool, err error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, file, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return false, err
	}
	positions := files.File(syntax.Pos())
	var edits []edit
	for _, e := range errs {
		if e.Pos.Line > positions.LineCount() {
			continue
		}
		cause := fmt.Sprintf("%s:%d: %s", filepath.Base(file), e.Pos.Line, e.Msg)
		if m := undefined.FindStringSubmatch(e.Msg); m != nil {
			cause = cmp.Or(p.Causes[m[1]], cause)
		}
		found, err := p.editAt(syntax, positions.LineStart(e.Pos.Line)+token.Pos(e.Pos.Column-1), cause)
		if err != nil {
			return false, err
		}
		if found != (edit{}) && !slices.ContainsFunc(edits, func(other edit) bool { return other.from == found.from }) {
			edits = append(edits, found)
		}
	}
	original := string(source)
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(b.from, a.from) })
	for _, e := range edits {
		from, to := positions.Offset(e.from), positions.Offset(e.to)
		source = slices.Replace(source, from, to, []byte(e.text+strings.Repeat("\n", bytes.Count(source[from:to], []byte("\n"))))...)
	}
	return string(source) != original, errors.Join(os.Remove(file), os.WriteFile(file, source, 0o666)) // never through a link
}

// editAt takes out the declaration at pos, if there is one.
func (p *Pruner) editAt(file *ast.File, pos token.Pos, cause string) (edit, error) {
	remove := func(doc *ast.CommentGroup, node ast.Node, names ...*ast.Ident) (edit, error) {
		for _, name := range names {
			p.Causes[name.Name] = cmp.Or(p.Causes[name.Name], cause)
		}
		if doc != nil { // it may hold a directive
			return edit{from: doc.Pos(), to: node.End()}, nil
		}
		return edit{from: node.Pos(), to: node.End()}, nil
	}
	// No code refers to init, TestMain or a blank name, so removing one would break no build. Yet
	// every benchmark may rely on what it does.
	cannotRemove := errors.New(cause)

	switch decl := enclosing(file.Decls, pos).(type) {
	case *ast.FuncDecl:
		if decl.Recv != nil {
			// A method may be called through an interface, so it stays, and panics if it runs.
			if decl.Body != nil && pos > decl.Body.Lbrace {
				return edit{decl.Body.Lbrace, decl.Body.Rbrace, "{ panic(" + strconv.Quote(cause) + ")"}, nil
			}
			return remove(decl.Doc, decl)
		}
		if decl.Name.Name == "init" || decl.Name.Name == "TestMain" {
			return edit{}, cannotRemove
		}
		return remove(decl.Doc, decl, decl.Name)
	case *ast.GenDecl:
		spec := enclosing(decl.Specs, pos)
		doc, node := decl.Doc, ast.Node(decl)
		if decl.Lparen.IsValid() && decl.Tok != token.CONST { // in a group of constants, iota counts the lines
			doc, node = nil, spec
		}
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			if strings.HasSuffix(cause, "not used") { // it may still register something
				return edit{spec.Pos(), spec.Path.Pos(), " _ "}, nil
			}
			if spec.Name != nil && spec.Name.Name == "_" {
				return edit{}, cannotRemove
			}
			name := cmp.Or(spec.Name, ast.NewIdent(importName.FindStringSubmatch(spec.Path.Value)[1]))
			p.Causes[name.Name] = cause
			return edit{spec.Pos(), spec.End(), ` _ "unsafe"`}, nil
		case *ast.TypeSpec:
			return remove(cmp.Or(doc, spec.Doc), node, spec.Name)
		case *ast.ValueSpec:
			if spec.Names[0].Name == "_" && spec.Type == nil && slices.ContainsFunc(spec.Values, isCall) {
				return edit{}, cannotRemove
			}
			return remove(cmp.Or(doc, spec.Doc), node, spec.Names...)
		}
	}
	return edit{}, nil
}

func isCall(e ast.Expr) bool {
	_, ok := e.(*ast.CallExpr)
	return ok
}

func enclosing[N ast.Node](nodes []N, pos token.Pos) (found N) {
	for _, node := range nodes {
		if node.Pos() <= pos && pos < node.End() {
			return node
		}
	}
	return found
}
