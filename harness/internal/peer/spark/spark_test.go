package spark

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeJDK returns a home whose java has this version, and keeps its other calls' arguments in bin/java.args.
func fakeJDK(t *testing.T, version string) string {
	home := t.TempDir()
	check(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	check(t, os.WriteFile(filepath.Join(home, "bin", "java"), []byte(`#!/bin/sh
case "$*" in
-version) echo 'openjdk version "`+version+`" 2025-10-21' >&2 ;;
*javac*) echo "$*" >>"$0.args"; mkdir classes ;;
*) echo "$*" >>"$0.args"; while read -r _; do echo 'reply {}'; done ;;
esac
`), 0o700))
	return home
}

func TestJavaIsOneThatSparkRunsOn(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ home, path, chosen, says string }{
		{"21.0.9", "17.0.1", "home", ""},
		{"25", "17.0.1", "path", "is version 25, so "},
		{"1.8.0_472", "21-ea", "path", "is version 8, so "},
		{"25.0.1", "11.0.2", "", "version 17 to 21"},
	} {
		homes := map[string]string{"home": fakeJDK(t, c.home), "path": fakeJDK(t, c.path)}
		t.Setenv("JAVA_HOME", homes["home"])
		t.Setenv("PATH", filepath.Join(homes["path"], "bin"))
		java, note, err := findJava()
		if err != nil {
			note = err.Error()
		}
		if strings.TrimSuffix(java, "/bin/java") != homes[c.chosen] || !strings.Contains(note, c.says) || c.says == "" && note != "" {
			t.Errorf("%+v: got %q, and %q", c, java, note)
		}
	}
}

func TestJVMsAreBuiltFor17AndStartedWithTheCodec(t *testing.T) {
	java := filepath.Join(fakeJDK(t, "21"), "bin", "java")
	group, err := proc.NewGroup(t.TempDir())
	check(t, err)
	defer func() { check(t, group.Close()) }()
	p := &Peer{Install: Install{Home: t.TempDir(), Java: java}, Group: group, MaxBudget: 1 << 20}
	for _, codec := range []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd, shuffle.LZ4} {
		check(t, p.Ready(t.Context(), harness.Case{Settings: shuffle.Settings{Cores: 1, Memory: 1 << 20, Codec: codec}}, &sqlpeer.Input{Tables: make([]sqlpeer.Table, 1)}))
	}
	text, err := os.ReadFile(java + ".args")
	check(t, err)
	calls := strings.Split(strings.TrimSpace(string(text)), "\n")
	wants := [][]string{
		{"--release 17 "},
		{"-Dspark.shuffle.compress=false "},
		{"-Dspark.shuffle.compress=true ", "-Dspark.io.compression.codec=lz4 "},
		{"-Dspark.shuffle.compress=true ", "-Dspark.io.compression.codec=zstd "},
	}
	if len(calls) != len(wants) {
		t.Fatalf("java ran %d times:\n%s", len(calls), text)
	}
	for i, call := range calls {
		for _, want := range wants[i] {
			if !strings.Contains(call, want) {
				t.Errorf("no %q in %s", want, call)
			}
		}
	}
}

func TestQueriesFollowWhatIsGiven(t *testing.T) {
	tables := []sqlpeer.Table{{Records: 1000}, {Records: 1}}
	for _, c := range []struct {
		op                         shuffle.Op
		given                      harness.Case
		text, partitions, openCost string
	}{
		{shuffle.Combine, harness.Case{Ignored: []string{"combine"}}, "REPARTITION(k)", "4", "0"},
		{shuffle.Combine, harness.Case{Settings: shuffle.Settings{Combine: true, Maps: 3}}, "FROM a GROUP BY", "4", "1t"},
		{shuffle.Join, harness.Case{}, "BROADCAST", "4", "0"},
		{shuffle.Join, harness.Case{Settings: shuffle.Settings{Reducers: 7}}, "SHUFFLE_HASH", "7", "0"},
	} {
		c.given.Cores, c.given.Memory = 1, 1<<20
		q := planQuery(c.given, &sqlpeer.Input{Op: c.op, Tables: tables})
		if !strings.Contains(q.Query, c.text) || q.Conf["spark.sql.shuffle.partitions"] != c.partitions || q.Conf["spark.sql.files.openCostInBytes"] != c.openCost {
			t.Errorf("%+v: %+v", c, q)
		}
	}
}
