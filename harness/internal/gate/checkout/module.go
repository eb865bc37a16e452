package checkout

import (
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
	// GoMod is empty outside a module, and GoWork outside a workspace.
	GoMod, GoWork     string
	GoVersion, GoRoot string

	command string
	env     []string
}

// Module asks the go command about dir. A module that its workspace does not
// use is built without the workspace.
func (t *Tree) Module(ctx context.Context, dir string) (*Module, error) {
	// If the go command is killed, its work folder is then removed with Scratch.
	m := &Module{Tree: t, Dir: dir, command: "go", env: append(slices.Clone(t.Env), "GOTMPDIR="+t.Scratch)}
	out, err := m.Go(ctx, "env", "-json", "GOMOD", "GOWORK", "GOVERSION", "GOROOT", "GOMODCACHE")
	if err != nil {
		return nil, err
	}
	var env struct{ GOMOD, GOWORK, GOVERSION, GOROOT, GOMODCACHE string }
	if err := json.Unmarshal(out, &env); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	m.GoVersion, m.GoRoot = env.GOVERSION, env.GOROOT
	if env.GOMOD != os.DevNull {
		m.GoMod = env.GOMOD
	}
	if env.GOWORK != "off" {
		m.GoWork = env.GOWORK
	}
	if _, downloaded := within(env.GOMODCACHE, m.GoRoot); downloaded {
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
		used, err := m.Go(ctx, "list", "-m", "-f={{.GoMod}}")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(strings.Split(string(used), "\n"), m.GoMod) {
			m.GoWork, m.env = "", append(m.env, "GOWORK=off")
		}
	}
	return m, nil
}

// Go runs the go command in the folder. [Exited] recognises its failure.
func (m *Module) Go(ctx context.Context, args ...string) ([]byte, error) {
	out, err := proc.Command{Dir: m.Dir, Env: m.env, Args: append([]string{m.command}, args...)}.Output(ctx)
	if Exited(err) {
		err = fmt.Errorf("%s does not build: %w", m.Tree.Name, err)
	}
	return out, err
}
