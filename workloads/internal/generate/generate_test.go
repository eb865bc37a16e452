package generate

import (
	"bytes"
	"math"
	"math/bits"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
	"github.com/shufflebench/shufflebench/workloads/source"
)

func TestZipfFollowsItsLaw(t *testing.T) {
	const n, draws = 50, 100_000
	for _, s := range []float64{0, 0.5, 1 - 1e-12, 1, 1.5, 4, 30, 1e9} {
		z, random := newZipf(n, s), splitmix.Stream(1)
		var seen [n]float64
		for range draws {
			seen[z.draw(&random)]++
		}
		var norm, chi, cells float64
		for k := range n {
			norm += math.Pow(float64(k+1), -s)
		}
		for k := range n {
			want := draws * math.Pow(float64(k+1), -s) / norm
			if want >= 5 {
				chi, cells = chi+(seen[k]-want)*(seen[k]-want)/want, cells+1
			} else if seen[k] > 5*want+4 {
				t.Errorf("exponent %v: key %d came %v times, want %v", s, k, seen[k], want)
			}
		}
		if p := (distuv.ChiSquared{K: cells}).Survival(chi); p < 1e-4 {
			t.Errorf("exponent %v: chi-squared is %v over %v keys", s, chi, cells)
		}
	}
}

func TestZipfOverBillions(t *testing.T) {
	// With exponent 1, each doubling of the key's number is about as likely.
	const n, draws = 1 << 34, 100_000
	z, random := newZipf(n, 1), splitmix.Stream(1)
	var seen [35]float64
	for range draws {
		seen[bits.Len64(z.draw(&random))]++
	}
	want := draws * math.Ln2 / (math.Log(n) + 0.5772)
	for _, got := range seen[7:] {
		if math.Abs(got-want) > 5*math.Sqrt(want) {
			t.Fatalf("got %v, want %.0f in each", seen[7:], want)
		}
	}
}

func TestHotShare(t *testing.T) {
	pick, random, hot := Hot.picker(source.Spec{Distinct: 3, HotShare: 0.2}, nil), splitmix.Stream(1), 0
	for range 10_000 {
		if pick(0, &random) == 0 {
			hot++
		}
	}
	if hot < 1850 || hot > 2150 {
		t.Errorf("the hot key came %d times in 10,000", hot)
	}
}

func TestKeysAreOneToOne(t *testing.T) {
	for _, c := range []struct{ size, prefix, count int }{{1, 0, 256}, {2, 0, 65536}, {3, 0, 5000}, {8, 0, 5000}, {40, 39, 256}, {40, 20, 5000}} {
		for _, keys := range []Keys{Uniform, Sorted} {
			s := newKeyEncoder(source.Spec{KeySize: c.size, KeyPrefix: c.prefix}, keys, uint64(c.count))
			seen := map[string]bool{}
			key, previous := make([]byte, c.size), make([]byte, c.size)
			for id := range uint64(c.count) {
				s.encode(key, id)
				if seen[string(key)] || id > 0 && (!bytes.Equal(key[:c.prefix], previous[:c.prefix]) || keys == Sorted && bytes.Compare(previous, key) > 0) {
					t.Fatalf("%v %s: key %d is %x, after %x", c, keys, id, key, previous)
				}
				seen[string(key)] = true
				copy(previous, key)
			}
		}
	}
}

func TestImpossibleSpecs(t *testing.T) {
	for flag, change := range map[string]func(*source.Spec){
		"--distinct":   func(s *source.Spec) { s.KeySize, s.Distinct = 1, 257 },
		"--key-size":   func(s *source.Spec) { s.KeySize = 0 },
		"--key-prefix": func(s *source.Spec) { s.KeyPrefix = 8 },
		"--value-size": func(s *source.Spec) { s.ValueSize = 9 },
		"--records":    func(s *source.Spec) { s.Records = -1 },
		"--zipf":       func(s *source.Spec) { s.Zipf = math.NaN() },
		"--hot-share":  func(s *source.Spec) { s.HotShare = 50 },
	} {
		spec := source.Spec{Records: 1, KeySize: 8, ValueSize: 8}
		change(&spec)
		if _, err := (Generator{Keys: Zipf, Values: Amounts}).Sources(spec); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}
