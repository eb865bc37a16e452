package cli

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHelpFitsAndItsExamplesParse(t *testing.T) {
	a := &app{catalog: Builtin(), stdout: io.Discard, stderr: io.Discard}
	root := a.rootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Hidden {
			continue
		}
		for line := range strings.SplitSeq(cmd.Long+"\n"+cmd.UsageString(), "\n") {
			if utf8.RuneCountInString(line) > helpWidth {
				t.Errorf("%s: too wide: %s", cmd.Name(), line)
			}
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.Name())
		}
		for line := range strings.SplitSeq(strings.NewReplacer("&&", "\n", "'", "").Replace(cmd.Example), "\n") {
			if args, ok := strings.CutPrefix(strings.TrimSpace(line), "bench "); ok {
				found, rest, err := a.rootCommand().Find(strings.Fields(args))
				if err == nil {
					err = found.ParseFlags(rest)
				}
				if err != nil {
					t.Errorf("%s: %v", line, err)
				}
			}
		}
	}
}
