package workloads_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/workloads"
)

func dataDir(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("SHUFFLEBENCH_DATA")
	if dir == "" {
		t.Skip("SHUFFLEBENCH_DATA does not name the folder of real inputs")
	}
	return dir
}

// The answers were computed apart from this project, with Python and DuckDB.
func TestRealInputs(t *testing.T) {
	dir := dataDir(t)
	for _, c := range []struct {
		workload, inputs, keys, value string
		rows, records                 int
		want                          map[string]int
	}{
		{"wordcount", "text/moby-dick.txt", "", "", 33584, 215829, map[string]int{"the": 13851, "whale": 393}},
		{"initials", "text/moby-dick.txt", "", "", 77, 215829, map[string]int{"t": 33592}},
		{"wordcount", "text/journey-to-the-west.txt", "", "", 23624, 23783, nil},
		{"initials", "text/journey-to-the-west.txt", "", "", 2298, 23783, map[string]int{"「": 670}},
		{"count", "graphs/as20graph.txt", "1", "", 6474, 26467, map[string]int{"701": 1459}},
		{"count", "graphs/as20graph.txt", "srcnid", "", 6474, 26467, map[string]int{"701": 1459}},
		{"count", "flights/routes.dat", "3", "", 3409, 0, map[string]int{"ATL": 915}},
		{"sum", "flights/airports.dat", "4", "9", 237, 0, map[string]int{"Nepal": 134008, "Netherlands": 1567}},
		{"join", "flights/routes.dat flights/airports.dat", "4 1", "", 67180, 0, nil},
		{"cogroup", "flights/routes.dat flights/airports.dat", "4 1", "", 7808, 0, nil},
		{"count", "ourairports/regions.csv", "iso_country", "", 249, 0, map[string]int{"SI": 197, "NA": 15}},
		{"join", "ourairports/regions.csv ourairports/countries.csv", "iso_country code", "", 3987, 0, nil},
	} {
		t.Run(c.workload+" "+c.inputs, func(t *testing.T) {
			spec := workloads.Spec{Keys: strings.Fields(c.keys), Values: strings.Fields(c.value)}
			for _, name := range strings.Fields(c.inputs) {
				spec.Inputs = append(spec.Inputs, filepath.Join(dir, name))
			}
			lines := must(emit(t, builtin(c.workload), spec))
			if len(lines) != c.rows {
				t.Errorf("%d rows, want %d", len(lines), c.rows)
			}
			for key, n := range c.want {
				if line := fmt.Sprintf(`{"key":%q,"value":%d}`, key, n); !slices.Contains(lines, line) {
					t.Errorf("no line %s", line)
				}
			}
			if total, _ := counts(lines); c.records > 0 && total != c.records {
				t.Errorf("%d records, want %d", total, c.records)
			}
		})
	}
}

// counts returns the sum and the largest of the lines' whole-number values.
func counts(lines []string) (total, most int) {
	for _, line := range lines {
		n, _ := strconv.Atoi(line[strings.LastIndexByte(line, ':')+1 : len(line)-1])
		total, most = total+n, max(most, n)
	}
	return total, most
}

func TestCSVSpectrum(t *testing.T) {
	dir := filepath.Join(dataDir(t), "csv-spectrum")
	for _, entry := range must(os.ReadDir(filepath.Join(dir, "csvs"))) {
		t.Run(entry.Name(), func(t *testing.T) {
			text := must(os.ReadFile(filepath.Join(dir, "json", strings.TrimSuffix(entry.Name(), "csv")+"json")))
			var want []map[string]string
			// encoding/csv turns a quoted CRLF into LF.
			if err := json.Unmarshal([]byte(strings.ReplaceAll(string(text), `\r\n`, `\n`)), &want); err != nil {
				t.Fatal(err)
			}
			spec := workloads.Spec{Inputs: []string{filepath.Join(dir, "csvs", entry.Name())}, Keys: []string{"1"}, Header: true}
			lines := must(emit(t, builtin("repartition"), spec))
			if len(lines) != len(want) {
				t.Fatalf("got %v, want %v", lines, want)
			}
			for _, line := range lines {
				var row struct{ Value map[string]string }
				if err := json.Unmarshal([]byte(line), &row); err != nil {
					t.Fatal(err)
				}
				if !slices.ContainsFunc(want, func(w map[string]string) bool { return reflect.DeepEqual(w, row.Value) }) {
					t.Errorf("%s is not among %v", line, want)
				}
			}
		})
	}
}
