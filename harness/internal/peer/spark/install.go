// Package spark finds Apache Spark and measures it.
//
// [Find] returns an [Install]. A [Peer] made with that keeps a warm JVM running
// the Java program in ./driver. [Peer.Ready] and [Peer.Measure] time SQL queries in it, and
// on a cluster [Peer.RunStage] starts our own executors as the tasks of a [Stage].
package spark

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
)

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
			return "", fmt.Errorf("spark is not installed in SPARK_HOME (%s): correct that, or unset it and %s", home, sqlpeer.InstallAdvice)
		}
		return filepath.Abs(home)
	}
	if script, err := filepath.EvalSymlinks(sqlpeer.FindProgram("spark-class")); err == nil && filepath.IsAbs(script) {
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
	return "", fmt.Errorf("spark is not installed: set SPARK_HOME to Spark 4.1, or %s", sqlpeer.InstallAdvice)
}

func isHome(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "jars"))
	return err == nil && info.IsDir()
}
