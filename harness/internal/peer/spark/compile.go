package spark

import (
	"archive/zip"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

//go:embed driver/*.java
var sources embed.FS

const driverJar, driverClass = "driver.jar", "shufflebench.Driver"

// compile builds the driver against this Spark, into the group's folder.
// It is a jar so that Spark can ship it to executors in other JVMs.
func (p *Peer) compile(ctx context.Context) error {
	files, err := fs.Glob(sources, "driver/*.java")
	if err == nil {
		err = os.CopyFS(p.Group.Dir, sources)
	}
	if err != nil {
		return err
	}
	// Only the launcher expands a "*", and only for its own class path, so the jars are listed.
	jars, err := fs.Glob(os.DirFS(p.Home), "jars/*.jar")
	if err != nil {
		return err
	}
	for i, jar := range jars {
		jars[i] = filepath.Join(p.Home, jar)
	}
	javac := []string{
		p.Java, "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-m", "jdk.compiler/com.sun.tools.javac.Main",
		"--release", strconv.Itoa(oldestJava), // a cluster's workers may have an older Java than this machine
		"-proc:none", "-nowarn", "-d", "classes", "-cp", strings.Join(jars, ":"),
	}
	if _, err := (proc.Command{Dir: p.Group.Dir, Args: append(javac, files...)}).Output(ctx); err != nil {
		return fmt.Errorf("the driver needs Spark 4.1 and a whole JDK, and %s cannot compile it for %s: %w", p.Java, p.Home, err)
	}
	jar, err := os.Create(filepath.Join(p.Group.Dir, driverJar))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(jar)
	return errors.Join(archive.AddFS(os.DirFS(filepath.Join(p.Group.Dir, "classes"))), archive.Close(), jar.Close())
}
