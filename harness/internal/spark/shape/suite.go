package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/spark/eventlog"
)

// Suite returns a suite file with a case for each model. Text from the log goes only into comments.
func Suite(log *eventlog.Log, models []Model) string {
	var f suiteFile
	f.comment(fmt.Sprintf("The shape of %s, from its event log.", application(log)))
	for _, note := range log.Notes {
		f.comment(note)
	}
	f.comment(keysNote)
	f.WriteString(`version = 1
summary = "shuffles from a Spark event log, by reducers and compression"

# sort is the design that Spark has.
impl = ["sort", "tuned"]
`)
	for _, m := range models {
		f.model(m)
	}
	return f.String()
}

type suiteFile struct{ strings.Builder }

func (f *suiteFile) model(m Model) {
	s := m.Shuffle
	f.WriteString("\n")
	f.comment(strings.TrimSuffix(s.Name+"; "+s.Partitioning, "; "))
	f.comment(m.describe())
	for _, c := range s.Caveats {
		f.comment(explained(c))
	}
	fmt.Fprintf(f, `[[case]]
group = "stage%d"
# The shuffle alone. Use group-shaped to add the reducers' grouping.
workload = "repartition-shaped"
spark-api = %q
maps = %d
records = %d
key-size = %d
value-size = %d
compressible = %v
reducers = [
`, s.Stage, m.API, s.Maps, m.Records, m.KeySize, m.ValueSize, m.Compressible)
	// The number of merged tasks is no setting of the job's.
	asRun := s.Planned
	if asRun == 0 && !s.Has(eventlog.Merged) {
		asRun = s.Reducers
	}
	for _, reducers := range m.Reducers {
		f.choice(fmt.Sprint(reducers), m.API.Settings(reducers, m.Codecs[0])[0].Conf, reducers == asRun)
	}
	f.WriteString("]\ncompress = [\n")
	for _, codec := range m.Codecs {
		f.choice(fmt.Sprintf("%q", codec), m.API.Settings(s.Reducers, codec)[1].Conf, string(codec) == s.Codec)
	}
	f.WriteString("]\nreducer-sizes = \"\"\"\n")
	for line := range slices.Chunk(m.ReducerSizes, 8) {
		fmt.Fprintln(f, strings.Trim(fmt.Sprint(line), "[]"))
	}
	f.WriteString("\"\"\"\n")
}

func (f *suiteFile) choice(value string, conf []string, logged bool) {
	fmt.Fprintf(f, "  %s, # %s", value, strings.Join(conf, " "))
	if logged {
		f.WriteString(" (as the job ran)")
	}
	f.WriteString("\n")
}

// comment wraps text, which loses its line ends and control characters.
func (f *suiteFile) comment(text string) {
	line := "#"
	for word := range strings.FieldsSeq(render.Clean(fmt.Sprintf("%.1000s", text))) {
		if len(line) > 1 && len(line)+len(word) >= render.Width {
			fmt.Fprintln(f, line)
			line = "#"
		}
		line += " " + word
	}
	fmt.Fprintln(f, line)
}
