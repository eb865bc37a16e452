package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/report"
)

// The samples in rawDir decide everything else in resultsDir, and the headline in the README.
const (
	resultsDir, rawDir, readmePath = "results", "results/raw", "README.md"
	headlineBegin, headlineEnd     = "<!-- results:begin -->", "<!-- results:end -->"
)

// readReadme splits the README around its headline. The markers are in before and after.
func readReadme() (before, headline, after string, err error) {
	text, err := os.ReadFile(readmePath)
	if err != nil {
		return "", "", "", err
	}
	before, rest, _ := strings.Cut(string(text), headlineBegin)
	headline, after, found := strings.Cut(rest, headlineEnd)
	if !found {
		return "", "", "", fmt.Errorf("%s has no place for the headline: add the lines %s and %s", readmePath, headlineBegin, headlineEnd)
	}
	return before + headlineBegin, headline, headlineEnd + after, nil
}

// derive makes the report and the headline from the raw samples.
func derive() (report.Files, string, error) {
	paths, _ := filepath.Glob(rawDir + "/*.txt") // fails only for a bad pattern
	sources, err := report.Load(paths...)
	if err != nil {
		return nil, "", err
	}
	headline, ok := report.Headline(sources)
	if !ok {
		return nil, "", fmt.Errorf("%s must hold runs of bench from one machine; measure them all with make results", rawDir)
	}
	return report.Build(sources), "\n\n" + headline + "[The full report](results/README.md) has every table and chart.\n\n", nil
}

func rebuild() error {
	before, _, after, readErr := readReadme()
	files, headline, err := derive()
	if err = cmp.Or(readErr, err); err != nil {
		return err
	}
	if err := files.Write(resultsDir); err != nil {
		return err
	}
	if err := output.WriteBytes(readmePath, []byte(before+headline+after)); err != nil {
		return err
	}
	_, err = fmt.Printf("wrote %s and the headline in %s\n", resultsDir, readmePath)
	return err
}

// check fails if rebuild would change anything.
func check() error {
	_, published, _, readErr := readReadme()
	files, headline, err := derive()
	if err = cmp.Or(readErr, err); err != nil {
		return err
	}
	stale := files.Differences(resultsDir)
	if published != headline {
		stale = append([]string{"the headline in " + readmePath}, stale...)
	}
	if len(stale) > 0 {
		return fmt.Errorf("not what the raw samples give: %.300s; run scripts/results --rebuild", strings.Join(stale, ", "))
	}
	return nil
}
