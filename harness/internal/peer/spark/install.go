// Package spark finds Apache Spark and races it.
//
// [Find] returns an [Install], whose [Install.Command] runs any of Spark's main
// classes: a master, a worker, spark-submit's. A [Peer] keeps a warm JVM with
// the driver in ./driver, and times SQL queries in it.
package spark

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/peer/locate"
)

// ErrMissing matches the error for a Spark or a Java that is not installed.
var ErrMissing = errors.New("not installed")

// An Install is a Spark and the Java that runs it. Its paths are absolute.
type Install struct {
	// Home is what SPARK_HOME would be: it holds jars/ and bin/spark-class.
	Home string
	Java string
	// Note, if not empty, says why JAVA_HOME was passed over.
	Note string
}

// Find looks in SPARK_HOME, in the folder that `make peers` fills, and beside
// the spark-class on PATH. Java is JAVA_HOME's if Spark runs on that, or is
// found the same way.
func Find() (Install, error) {
	home, err := findHome()
	if err != nil {
		return Install{}, err
	}
	java, note, err := findJava()
	return Install{home, java, note}, err
}

func findHome() (string, error) {
	if home := os.Getenv("SPARK_HOME"); home != "" {
		if !isHome(home) {
			return "", fmt.Errorf("spark is %w in SPARK_HOME (%s): correct that, or unset it and %s", ErrMissing, home, locate.Advice)
		}
		return filepath.Abs(home)
	}
	if script, err := filepath.EvalSymlinks(locate.Program("spark-class")); err == nil && filepath.IsAbs(script) {
		// A distribution, Homebrew's, or the pyspark package of a Python environment.
		root := filepath.Dir(filepath.Dir(script))
		homes := []string{root, filepath.Join(root, "libexec")}
		libraries, _ := os.ReadDir(filepath.Join(root, "lib"))
		for _, library := range libraries {
			if library.IsDir() {
				homes = append(homes, filepath.Join(root, "lib", library.Name(), "site-packages", "pyspark"))
			}
		}
		if at := slices.IndexFunc(homes, isHome); at >= 0 {
			return homes[at], nil
		}
	}
	return "", fmt.Errorf("spark is %w: set SPARK_HOME to Spark 4.1, or %s", ErrMissing, locate.Advice)
}

func isHome(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "jars"))
	return err == nil && info.IsDir()
}

// ClassPath names all of Spark's jars.
func (i Install) ClassPath() string { return filepath.Join(i.Home, "jars", "*") }

// SparkClass is Spark's own launcher script. Run it with [Install.Environ].
func (i Install) SparkClass() string { return filepath.Join(i.Home, "bin", "spark-class") }

// Environ is this process's environment, with what Spark's scripts and workers need.
func (i Install) Environ() []string {
	return append(os.Environ(), "SPARK_HOME="+i.Home, "SPARK_SCALA_VERSION=2.13", "JAVA_HOME="+filepath.Dir(filepath.Dir(i.Java)))
}

// Command runs a main class in a JVM that is the command's own process, with no
// script between. jar, unless it is empty, is added to the class path.
func (i Install) Command(jvmOptions []string, jar, class string, args ...string) *exec.Cmd {
	classPath := i.ClassPath()
	if jar != "" {
		classPath += string(os.PathListSeparator) + jar
	}
	cmd := exec.Command(i.Java, slices.Concat(moduleOptions(), jvmOptions, []string{"-cp", classPath, class}, args)...)
	cmd.Env = i.Environ()
	return cmd
}

// moduleOptions opens the parts of Java that Spark's launcher does.
func moduleOptions() []string {
	options := []string{"-Dio.netty.tryReflectionSetAccessible=true", "-Dio.netty.allocator.type=pooled", "-Djdk.reflect.useDirectMethodHandle=false"}
	for _, name := range []string{
		"java.io", "java.lang", "java.lang.invoke", "java.lang.reflect", "java.net", "java.nio", "java.util", "java.util.concurrent",
		"java.util.concurrent.atomic", "jdk.internal.ref", "sun.nio.ch", "sun.nio.cs", "sun.security.action", "sun.util.calendar",
	} {
		options = append(options, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	return options
}
