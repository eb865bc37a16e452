package spark

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// Spark 4.1 runs on these versions of Java. Later ones lack a call that Hadoop makes.
const oldestJava, newestJava = 17, 21

// findJava returns the first Java that Spark runs on, and a note if it passed over another.
func findJava() (java, note string, err error) {
	var candidates []string
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = append(candidates, filepath.Join(home, "bin", "java"))
	}
	if found := sqlpeer.FindProgram("java"); found != "" {
		candidates = append(candidates, found)
	}
	needs := fmt.Sprintf("spark needs a JDK of version %d to %d", oldestJava, newestJava)
	var rejected string
	for _, java := range candidates {
		if err := checkJava(java); err != nil {
			rejected += "; " + err.Error()
			continue
		}
		if rejected != "" {
			note = fmt.Sprintf("%s%s, so %s is used", needs, rejected, java)
		}
		java, err = filepath.Abs(java)
		return java, note, err
	}
	return "", "", fmt.Errorf("%s, which is not installed%s: set JAVA_HOME to one, or %s", needs, rejected, sqlpeer.InstallAdvice)
}

// javaVersion matches the major version in `openjdk version "21.0.2"` and in `java version "1.8.0"`.
var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d{1,3})`)

func checkJava(java string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var out bytes.Buffer
	if err := (proc.Command{Args: []string{java, "-version"}}).Run(ctx, &out, &out); err != nil {
		return fmt.Errorf("%s does not run (%w)", java, err)
	}
	match := javaVersion.FindSubmatch(out.Bytes())
	if match == nil {
		return fmt.Errorf("%s prints no version", java)
	}
	if major, _ := strconv.Atoi(string(match[1])); major < oldestJava || major > newestJava {
		return fmt.Errorf("%s is version %d", java, major)
	}
	return nil
}
