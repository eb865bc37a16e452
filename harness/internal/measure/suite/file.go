package suite

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/internal/textio"
)

const (
	formatVersion = "1"
	maxFileSize   = 1 << 20

	keyVersion, keySummary, tableCase = "version", "summary", "case"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// Builtin names the suites that are in the binary. The first is the default.
var Builtin = []string{"quick", "ci", "full", "claims", "peers"}

// A Suite is a parsed suite file.
type Suite struct {
	Name, Summary string
	// top holds the settings above the first [[case]], which all cases inherit.
	top   Layer
	cases []Layer
}

// caseLayers gives each case with what it inherits. A suite with no [[case]] is one case.
func (s *Suite) caseLayers() []Layer {
	if len(s.cases) == 0 {
		return []Layer{s.top}
	}
	return mapSlice(s.cases, func(l Layer) Layer { return l.over(s.top) })
}

func (l Layer) group() string { return strings.Join(l[keyGroup].texts, ",") }

// Groups lists the names that the suite gives to its cases, each once.
func (s *Suite) Groups() (groups []string) {
	for _, layer := range s.caseLayers() {
		if name := layer.group(); name != "" && !slices.Contains(groups, name) {
			groups = append(groups, name)
		}
	}
	return groups
}

// Load reads a built-in suite, or else a file.
func Load(name string) (*Suite, error) {
	var file fs.File
	var err error
	if slices.Contains(Builtin, name) {
		file, err = builtinFiles.Open("builtin/" + name + ".toml")
	} else if info, statErr := os.Stat(name); statErr == nil && info.IsDir() {
		err = fmt.Errorf("--suite %s is a folder: name a TOML file", name)
	} else {
		file, err = os.Open(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %q; use %s, or the path of a TOML file", measure.ErrNoSuite, name, strings.Join(Builtin, ", "))
	}
	if err != nil {
		return nil, err
	}
	text, err := textio.ReadAll(file, maxFileSize)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parse(name, text)
}

func parse(name string, text []byte) (*Suite, error) {
	// The text is read twice: only the decoder enforces all of TOML's rules, and only the parser gives each key's line.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			name = fmt.Sprintf("%s:%d", name, line)
		}
		return nil, fmt.Errorf(`%s: not valid TOML (%s); a line is key = value, with text such as "2M" in straight quotes`,
			name, strings.TrimPrefix(err.Error(), "toml: "))
	}
	r := reader{suite: &Suite{Name: name, top: Layer{}}, line: 1}
	r.parser.Reset(text)
	for r.parser.NextExpression() {
		if err := r.read(r.parser.Expression()); err != nil {
			return nil, err
		}
	}
	if !r.versioned {
		return nil, fmt.Errorf("%s: start the file with the line: version = %s", name, formatVersion)
	}
	return r.suite, r.parser.Error()
}

type reader struct {
	parser    unstable.Parser
	suite     *Suite
	versioned bool
	// line is that of the byte at offset.
	line, offset int
}

func (r *reader) read(node *unstable.Node) error {
	key, place := r.keyOf(node)
	if node.Kind != unstable.KeyValue || key == tableCase {
		if node.Kind != unstable.ArrayTable || key != tableCase {
			return fmt.Errorf("%s: %q cannot start a table here; begin each case with the line [[case]]", place, key)
		}
		r.suite.cases = append(r.suite.cases, Layer{})
		return nil
	}
	s := findSetting(key)
	if s == nil && key != keyVersion && key != keySummary {
		keys := append([]string{keyVersion, keySummary}, mapSlice(settings(), func(s *setting) string { return s.key })...)
		return fmt.Errorf("%s: unknown key %.80q; did you mean %q?", place, key, nearest(key, keys))
	}
	layer := r.suite.top
	if n := len(r.suite.cases); n > 0 {
		if layer = r.suite.cases[n-1]; s == nil || key == keyCount || key == keyTimeout {
			return fmt.Errorf("%s: %s belongs to the whole suite; move it above the first [[case]]", place, key)
		}
	}
	g := given{origin: place + ": " + key}
	var ok bool
	if g.texts, ok = textsOf(node.Value()); !ok {
		return fmt.Errorf("%s takes text, a number, true or false, or a list of those", g.origin)
	}
	switch text := strings.Join(g.texts, " "); key {
	case keyVersion:
		if r.versioned = true; text != formatVersion {
			return g.fail(text, errors.New("this bench reads version "+formatVersion))
		}
		return nil
	case keySummary:
		r.suite.Summary = text
		return nil
	case keyInput:
		for i, path := range g.texts {
			if path != "" && !filepath.IsAbs(path) {
				g.texts[i] = filepath.Join(filepath.Dir(r.suite.Name), path)
			}
		}
	}
	layer[key] = g
	return g.check(s)
}

func (r *reader) keyOf(node *unstable.Node) (key, place string) {
	var parts []string
	for it := node.Key(); it.Next(); {
		parts = append(parts, string(it.Node().Data))
		at := int(it.Node().Raw.Offset)
		r.line += strings.Count(string(r.parser.Data()[r.offset:at]), "\n")
		r.offset = at
	}
	return strings.Join(parts, "."), fmt.Sprintf("%s:%d", r.suite.Name, r.line)
}

// textsOf gives a value, or each one in a list, as a flag would spell it.
func textsOf(value *unstable.Node) (texts []string, ok bool) {
	switch value.Kind {
	case unstable.String, unstable.Bool:
		return []string{string(value.Data)}, true
	case unstable.Integer, unstable.Float:
		return []string{strings.ReplaceAll(string(value.Data), "_", "")}, true
	case unstable.Array:
		for it := value.Children(); it.Next(); {
			item, ok := textsOf(it.Node())
			if !ok || it.Node().Kind == unstable.Array {
				return nil, false
			}
			texts = append(texts, item...)
		}
		return texts, true
	default:
		return nil, false
	}
}
