package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A Layer holds settings by key, as one place gave them: the flags, the top of
// a suite file, or one of its cases.
type Layer map[string]given

// A given is one setting as the user wrote it.
type given struct {
	// origin begins a message: "--maps", or "mine.toml:7: maps".
	origin string
	texts  []string
}

func (g given) fail(text string, err error) error {
	return fmt.Errorf("%s %.80q: %w", g.origin, text, err)
}

// over returns a layer in which l's settings hide those of below.
func (l Layer) over(below Layer) Layer {
	merged := maps.Clone(below)
	maps.Copy(merged, l)
	return merged
}

// split divides the texts at commas, except for a known name that has one.
func (g given) split(known ...string) (values []string) {
	for _, text := range g.texts {
		if slices.Contains(known, text) {
			values = append(values, text)
			continue
		}
		for value := range strings.SplitSeq(text, ",") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

func (g given) values(s *setting) []string {
	if s.form == swept {
		return g.split()
	}
	return g.texts
}

// groupedDigits matches a number with thousands separators that cannot be meant as a list.
var groupedDigits = regexp.MustCompile(`^\d{1,3}(,\d{3})*,0\d\d(,\d{3})*$`)

// check tries each value by itself, whether or not a case will use it.
func (g given) check(s *setting) error {
	switch at := slices.IndexFunc(g.texts, groupedDigits.MatchString); {
	case (s.form == single || s.form == toggle) && len(g.texts) != 1:
		return fmt.Errorf("%s takes one value, not %d", g.origin, len(g.texts))
	case len(g.texts) == 0:
		return fmt.Errorf("%s is an empty list: give a value, or remove it", g.origin)
	case s.form == swept && at >= 0:
		return g.fail(g.texts[at], errors.New("commas make a list, so write "+strings.ReplaceAll(g.texts[at], ",", "")))
	}
	for _, value := range g.values(s) {
		if value == "" {
			return fmt.Errorf("%s has an empty value: give one, or leave it out", g.origin)
		}
		if s.set == nil {
			continue
		}
		if err := s.set(new(aCase), value); err != nil {
			return g.fail(value, err)
		}
	}
	return nil
}

func (l Layer) has(key string) bool {
	_, ok := l[key]
	return ok
}

func (l Layer) check() (err error) {
	for _, s := range settings {
		if l.has(s.key) {
			err = cmp.Or(err, l[s.key].check(s))
		}
	}
	return err
}

// AddFlags defines a flag for each setting. Parsing them fills the layer.
func AddFlags(flags *pflag.FlagSet) Layer {
	layer := Layer{}
	for _, s := range settings {
		if flag := flags.VarPF(flagValue{s, layer}, s.key, "", s.usage); s.form == toggle {
			flag.NoOptDefVal = "true"
		}
	}
	return layer
}

type flagValue struct {
	setting *setting
	layer   Layer
}

func (f flagValue) String() string { return "" }

func (f flagValue) Type() string {
	if f.setting.form == toggle {
		return "bool"
	}
	return f.setting.placeholder
}

// Set adds to a list of names, files or faults. For any other flag, the last one wins.
func (f flagValue) Set(text string) error {
	s := f.setting
	var earlier []string
	if s.form == repeated || s.form == sweptWhole || s.form == swept && s.set == nil {
		earlier = f.layer[s.key].texts
	}
	f.layer[s.key] = given{"--" + s.key, append(earlier, text)}
	return nil
}
