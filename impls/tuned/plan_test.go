package tuned

import (
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A map that is made again may compress to another size. The pieces of a hot
// bucket must still divide the same input, or some pairs are joined twice and
// others never.
func TestPiecesKeepTheirInputWhenAMapIsMadeAgain(t *testing.T) {
	status := func(mapID int, size int64) shuffle.MapStatus {
		var index shuffle.IndexBuilder
		index.Add(0, size)
		return shuffle.MapStatus{Map: mapID, Input: mapID / 2, Blocks: index.Index()}
	}
	pairs := shuffle.Layout{Key: 8, Value: 8}
	job := &shuffle.Job{
		Op: shuffle.Join, Layouts: []shuffle.Layout{pairs, pairs}, Partitioning: shuffle.Partitioning{Reducers: 1},
		Settings: shuffle.Settings{Maps: 4, Executors: 1, Cores: 2, Memory: 1 << 30},
	}
	const size = 1 << 20
	tracker := new(shuffle.Tracker)
	tracker.Publish(status(0, size), status(1, size), status(2, size), status(3, size-1))
	tasks := plan(job, tracker.Statuses())
	if len(tasks) != 2 {
		t.Fatalf("the plan has %d pieces", len(tasks))
	}
	tracker.Publish(status(3, size+1))
	for _, task := range tasks {
		a, err := parseNote(task.Note)
		if err != nil {
			t.Fatal(err)
		}
		r := reducer{executor: &executor{Host: part.Host{Env: &shuffle.Env{Tracker: tracker}, Job: job}}, assignment: a}
		if inputs := r.sources(); inputs[0].bytes != size || inputs[1].bytes != 2*size+1 {
			t.Errorf("piece %d reads %d and %d bytes", a.slice, inputs[0].bytes, inputs[1].bytes)
		}
	}
}
