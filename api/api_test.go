package api

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "rewrite api.txt")

func TestExportedAPIIsListed(t *testing.T) {
	const mostPackages, mostNames = 22, 450
	var api listing
	public := slices.DeleteFunc(allPackages(t), func(p *packages.Package) bool { return p.Name == "main" || isInternal(p.PkgPath) })
	slices.SortFunc(public, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	for _, p := range public {
		api.addPackage(p.Types)
	}
	t.Logf("%d packages export %d constants, variables, functions, types and methods", len(public), api.names)
	if len(public) > mostPackages || api.names > mostNames {
		t.Errorf("the limits are %d packages and %d names: make internal what users have no reason to call", mostPackages, mostNames)
	}
	for _, line := range api.lines {
		if strings.Contains(line, "/internal/") {
			t.Errorf("users cannot name a type in %s", line)
		}
	}

	if *update {
		if err := os.WriteFile("api.txt", []byte(strings.Join(api.lines, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range listed {
		if !slices.Contains(api.lines, line) {
			t.Errorf("gone from the API: %s\nIf that is meant, give the upgrade step in CHANGELOG.md, and run go test ./api -update", line)
		}
	}
	for _, line := range api.lines {
		if !slices.Contains(listed, line) {
			t.Errorf("new in the API: %s\nIf users need it, run go test ./api -update", line)
		}
	}
}

// A listing has a line for each exported name, and for each field and interface method.
type listing struct {
	lines []string
	// names does not count those fields and interface methods.
	names int
	pkg   *types.Package
}

func (l *listing) addPackage(pkg *types.Package) {
	l.pkg = pkg
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if typeName, ok := object.(*types.TypeName); ok && object.Exported() {
			l.addType(typeName)
		} else {
			l.addObject(object)
		}
	}
}

func (l *listing) addObject(object types.Object) {
	if object.Exported() {
		l.names++
		l.addLine("%s", types.ObjectString(object, l.qualifier))
	}
}

func (l *listing) addType(object *types.TypeName) {
	named, ok := types.Unalias(object.Type()).(*types.Named)
	// An alias is the only public name of an internal type, and so lists its fields and methods.
	if !ok || object.IsAlias() && !isInternal(named.Obj().Pkg().Path()) {
		l.addObject(object)
		return
	}
	l.names++
	name := types.TypeString(object.Type(), l.qualifier)
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		l.addLine("type %s struct", name)
		for field := range underlying.Fields() {
			if field.Exported() {
				l.addLine("type %s struct, %s", name, types.ObjectString(field, l.qualifier))
			}
		}
	case *types.Interface:
		l.addLine("type %s interface", name)
		for method := range underlying.Methods() {
			l.addLine("type %s interface, %s%s", name, method.Name(), strings.TrimPrefix(types.TypeString(method.Type(), l.qualifier), "func"))
		}
	default:
		l.addLine("type %s %s", name, types.TypeString(underlying, l.qualifier))
	}
	for method := range named.Methods() {
		l.addObject(method)
	}
}

func (l *listing) addLine(format string, args ...any) {
	l.lines = append(l.lines, folderOf(l.pkg.Path())+": "+fmt.Sprintf(format, args...))
}

// qualifier gives an internal package its whole path, so that the test finds it.
func (l *listing) qualifier(other *types.Package) string {
	switch {
	case other == l.pkg:
		return ""
	case isInternal(other.Path()):
		return other.Path()
	}
	return other.Name()
}
