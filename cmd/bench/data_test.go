package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each sample's output is held to one answer, and the emitted rows show that the answer is right.
func TestEveryImplementationOnRealData(t *testing.T) {
	data := os.Getenv("SHUFFLEBENCH_DATA")
	if data == "" {
		t.Skip("set SHUFFLEBENCH_DATA to the folder of real inputs")
	}
	const flights = " --input flights/routes.dat --input flights/airports.dat --key 4 --key 1"
	for _, c := range []struct {
		args   string
		rows   float64
		values map[string]string
	}{
		{"wordcount --input text/moby-dick.txt", 33584, map[string]string{"the": "13851", "whale": "393"}},
		{"initials --input text/moby-dick.txt", 77, map[string]string{"t": "33592"}},
		{"wordcount --input text/journey-to-the-west.txt", 23624, nil},
		{"initials --input text/journey-to-the-west.txt", 2298, map[string]string{"「": "670"}},
		{"count --input graphs/as20graph.txt --key 1", 6474, map[string]string{"701": "1459"}},
		{"count --input flights/routes.dat --key 3", 3409, map[string]string{"ATL": "915"}},
		{"sum --input flights/airports.dat --key 4 --value 9", 237, map[string]string{"Nepal": "134008", "Netherlands": "1567"}},
		{"join" + flights, 67180, nil},
		{"cogroup" + flights, 7808, nil},
		{"count --input ourairports/regions.csv --key iso_country", 249, map[string]string{"SI": "197", "NA": "15"}},
		{"join --input ourairports/regions.csv --input ourairports/countries.csv --key iso_country --key code", 3987, nil},
	} {
		t.Run(c.args, func(t *testing.T) {
			emitted := filepath.Join(t.TempDir(), "rows")
			t.Chdir(data)
			args := append(strings.Fields("run --count 1 --maps 4 --reducers 8 --cores 2 --format json --workload "+c.args), "--emit", emitted)
			var run struct {
				Results []struct {
					Impl   string
					Median struct{ Rows float64 }
				}
			}
			if err := json.Unmarshal([]byte(output(t, "bench", args...)), &run); err != nil || len(run.Results) != 10 {
				t.Fatal(run, err)
			}
			for _, r := range run.Results {
				if r.Median.Rows != c.rows {
					t.Errorf("%s gave %v rows, want %v", r.Impl, r.Median.Rows, c.rows)
				}
			}
			text, err := os.ReadFile(emitted)
			if lines := strings.Count(string(text), "\n"); err != nil || lines != int(c.rows) {
				t.Errorf("emitted %d lines: %v", lines, err)
			}
			for key, value := range c.values {
				if line := `{"key":"` + key + `","value":` + value + "}\n"; !strings.Contains(string(text), line) {
					t.Errorf("did not emit %s", line)
				}
			}
		})
	}
}
