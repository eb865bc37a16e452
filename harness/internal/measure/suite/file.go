package suite

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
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
	// top holds the settings above the first [[case]]. Each case starts as a copy of it.
	top   Layer
	cases []Layer
}

func (l Layer) group() string { return strings.Join(l[keyGroup].texts, ",") }

// Groups lists the names that the suite gives to its cases, each once.
func (s *Suite) Groups() []string {
	return slicex.Where(slicex.Distinct(s.cases, Layer.group), func(name string) bool { return name != "" })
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
	suite := &Suite{Name: name, top: Layer{keyImpl: {texts: []string{"all"}}}}
	var parser unstable.Parser
	parser.Reset(text)
	line, counted := 1, 0
	for parser.NextExpression() {
		key, offset := keyOf(parser.Expression())
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		if err := suite.add(parser.Expression(), key, fmt.Sprintf("%s:%d", name, line)); err != nil {
			return nil, err
		}
	}
	if !suite.top.has(keyVersion) {
		return nil, fmt.Errorf("%s: start the file with the line: version = %s", name, formatVersion)
	}
	if suite.cases == nil { // a suite with no [[case]] is one case
		suite.cases = []Layer{suite.top}
	}
	return suite, parser.Error()
}

// add takes in one expression of the file. place begins a message.
func (s *Suite) add(node *unstable.Node, key, place string) error {
	if node.Kind != unstable.KeyValue || key == tableCase {
		if node.Kind != unstable.ArrayTable || key != tableCase {
			return fmt.Errorf("%s: %q cannot start a table here; begin each case with the line [[case]]", place, key)
		}
		s.cases = append(s.cases, maps.Clone(s.top))
		return nil
	}
	row := findSetting(key)
	if row == nil && key != keyVersion && key != keySummary {
		keys := append([]string{keyVersion, keySummary}, slicex.Map(settings, func(s *setting) string { return s.key })...)
		return fmt.Errorf("%s: unknown key %.80q; did you mean %q?", place, key, nearest(key, keys))
	}
	layer := s.top
	if n := len(s.cases); n > 0 {
		if layer = s.cases[n-1]; row == nil || key == keyCount || key == keyTimeout {
			return fmt.Errorf("%s: %s belongs to the whole suite; move it above the first [[case]]", place, key)
		}
	}
	g := given{origin: place + ": " + key}
	var ok bool
	if g.texts, ok = textsOf(node.Value()); !ok {
		return fmt.Errorf("%s takes text, a number, true or false, or a list of those", g.origin)
	}
	layer[key] = g
	switch text := strings.Join(g.texts, " "); key {
	case keyVersion:
		if text != formatVersion {
			return g.fail(text, errors.New("this bench reads version "+formatVersion))
		}
		return nil
	case keySummary:
		s.Summary = text
		return nil
	case keyInput:
		for i, path := range g.texts {
			if path != "" && !filepath.IsAbs(path) {
				g.texts[i] = filepath.Join(filepath.Dir(s.Name), path)
			}
		}
	}
	return g.check(row)
}

// keyOf also gives the key's offset in the file.
func keyOf(node *unstable.Node) (key string, offset int) {
	var parts []string
	for it := node.Key(); it.Next(); {
		parts, offset = append(parts, string(it.Node().Data)), int(it.Node().Raw.Offset)
	}
	return strings.Join(parts, "."), offset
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
