package impls

import (
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/shuffle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func lookup(t interface{ Fatal(...any) }, name string) shuffle.Implementation {
	impl, err := Builtin().Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return impl
}

func TestPromises(t *testing.T) {
	var spill, overlap []string
	for _, impl := range Builtin().Implementations {
		if impl.Spills {
			spill = append(spill, impl.Name)
		}
		if impl.Overlaps {
			overlap = append(overlap, impl.Name)
		}
	}
	if !slices.Equal(spill, []string{"sort", "hadoop", "tuned"}) || !slices.Equal(overlap, []string{"hadoop"}) {
		t.Errorf("%v promise to spill, and %v overlap", spill, overlap)
	}
	for name, want := range map[string]bool{"sort+oio+merge": true, "sort+oio+hashmap": false, "hash+oio+merge": false} {
		if got := lookup(t, name).Spills; got != want {
			t.Errorf("%s promises to spill: %v", name, got)
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{"hash": "hash", " ExtSort": "extsort", "Hash + STREAM+external": "hash+stream+external"} {
		if got := lookup(t, name).Name; got != want {
			t.Errorf("%q finds %q", name, got)
		}
	}
	for name, want := range map[string]string{
		"hashh":              `unknown implementation "hashh": use one of buffered, hash, consolidated, nio, netty, extsort, sort, hadoop, push, tuned, or writer+fetcher+aggregator`,
		"":                   `unknown implementation ""`,
		"a\nb":               `unknown implementation "a\nb"`,
		"hash+netty":         `"hash+netty" has 2 parts: a mix is writer+fetcher+aggregator`,
		"netty+hash+hashmap": `unknown writer "netty": use one of buffered, hash, consolidated, sort, mergesort, push`,
		"hash++hashmap":      `unknown fetcher "": use one of oio, nio, netty, stream`,
		"hash+oio+extsort":   `unknown aggregator "extsort": use one of hashmap, external, merge`,
	} {
		if _, err := Builtin().Lookup(name); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", name, err, want)
		}
	}
}
