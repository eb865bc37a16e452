package checkout

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A Module is a folder of a tree, with the toolchain that the go command
// chooses there.
type Module struct {
	Tree *Tree
	Dir  string
	// As go env gives them, except that GoMod is empty outside a module, and GoWork outside a workspace.
	GoMod, GoWork                 string
	GoVersion, GoRoot, GoModCache string

	command string
	env     []string
	flags   []string // for every build
}

// Module asks the go command about dir. A module that its workspace does not
// use is built without the workspace. Without build tags, those in GOFLAGS stay in force.
func (t *Tree) Module(ctx context.Context, dir, tags string) (*Module, error) {
	// If the go command is killed, its work folder is then removed with Scratch.
	m := &Module{Tree: t, Dir: dir, command: "go", env: append(slices.Clone(t.Env), "GOTMPDIR="+t.Scratch), flags: []string{"-buildvcs=false"}}
	if tags != "" {
		m.flags = append(m.flags, "-tags="+tags)
	}
	out, err := m.run(ctx, "env", "-json", "GOMOD", "GOWORK", "GOVERSION", "GOROOT", "GOMODCACHE")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, m); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	if m.GoMod == os.DevNull {
		m.GoMod = ""
	}
	if m.GoWork == "off" {
		m.GoWork = ""
	}
	if _, downloaded := within(m.GoModCache, m.GoRoot); downloaded {
		// The go command lets no overlay replace a file in the module cache, so
		// a toolchain that it downloaded is used through a link.
		link := filepath.Join(t.Scratch, filepath.Base(m.GoRoot))
		if err := os.Symlink(m.GoRoot, link); err != nil && !os.IsExist(err) {
			return nil, err
		}
		m.GoRoot, m.command = link, filepath.Join(link, "bin", "go")
		m.env = append(m.env, "GOROOT="+link, "GOTOOLCHAIN=local")
	}
	if m.GoMod != "" && m.GoWork != "" {
		used, err := m.run(ctx, "list", "-m", "-f={{.GoMod}}")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(strings.Split(string(used), "\n"), m.GoMod) {
			m.GoWork, m.env = "", append(m.env, "GOWORK=off")
		}
	}
	return m, nil
}

// run runs the go command in the folder. [Exited] recognises its failure.
func (m *Module) run(ctx context.Context, args ...string) ([]byte, error) {
	out, err := proc.Command{Dir: m.Dir, Env: m.env, Args: append([]string{m.command}, args...)}.Output(ctx)
	if Exited(err) {
		err = fmt.Errorf("%s does not build: %w", m.Tree.Name, err)
	}
	return out, err
}

// A Package is what "go list" says of a package.
type Package struct {
	ImportPath, Dir, Name, ForTest            string
	Imports, TestImports, XTestImports        []string
	GoFiles, CgoFiles, EmbedFiles             []string
	TestGoFiles, XTestGoFiles, IgnoredGoFiles []string
	InvalidGoFiles                            []string
	Error                                     *struct{ Err string }
}

// List runs "go list -e". Outside a module there are no packages.
func (m *Module) List(ctx context.Context, args ...string) ([]Package, error) {
	if m.GoMod == "" && m.GoWork == "" {
		return nil, nil
	}
	out, err := m.run(ctx, slices.Concat([]string{"list", "-e", "-json"}, m.flags, args)...)
	if err != nil {
		return nil, err
	}
	var packages []Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p Package
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}
