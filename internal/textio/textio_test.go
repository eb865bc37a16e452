package textio

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"go.uber.org/goleak"
)

// Open's callers close nothing, so it may leave no goroutine.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var codecs = map[string]func(io.Writer) io.WriteCloser{
	"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"lz4":  func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) },
	"zstd": func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
}

func compress(t *testing.T, codec, text string) string {
	t.Helper()
	var out strings.Builder
	w := codecs[codec](&out)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress with", codec)
	}
	return out.String()
}

func read(content string) (text string, plain bool, err error) {
	r, plain, err := Open(bufio.NewReader(strings.NewReader(content)))
	if err != nil {
		return "", false, err
	}
	all, err := io.ReadAll(r)
	return string(all), plain, err
}

func TestOpen(t *testing.T) {
	for _, c := range []struct {
		content, want string
		plain         bool
	}{
		{"", "", true},
		{"é", "é", true},
		{"\xff \xe9", "\xff \xe9", true},
		{"\ufeffé", "é", true},
		{"\xff\xfe\xe9\x00", "é", false},
		{"\xfe\xff\x00\xe9", "é", false},
	} {
		if got, plain, err := read(c.content); got != c.want || plain != c.plain || err != nil {
			t.Errorf("%q: %q, plain %v, %v", c.content, got, plain, err)
		}
		for codec := range codecs {
			if got, plain, err := read(compress(t, codec, c.content) + compress(t, codec, "")); got != c.want || plain && c.content != "" || err != nil {
				t.Errorf("%q in %s: %q, plain %v, %v", c.content, codec, got, plain, err)
			}
		}
	}
}

func TestStreamsEndToEndAreOneText(t *testing.T) {
	for codec := range codecs {
		if got, _, err := read(compress(t, codec, "one ") + compress(t, codec, "two")); got != "one two" || err != nil {
			t.Errorf("%s: %q, %v", codec, got, err)
		}
	}
}

func TestAStreamCutAnywhereIsAnError(t *testing.T) {
	for codec := range codecs {
		content := compress(t, codec, strings.Repeat("a,1\n", 100))
		for end := 4; end < len(content); end++ {
			if _, _, err := read(content[:end]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s, cut at %d of %d: %v", codec, end, len(content), err)
			}
		}
	}
}

func TestReadAllLimitsTheDecodedText(t *testing.T) {
	if text, err := ReadAll(strings.NewReader("\ufeffabc"), 3); string(text) != "abc" || err != nil {
		t.Errorf("at the limit: %q, %v", text, err)
	}
	if _, err := ReadAll(strings.NewReader("abcd"), 3); err == nil || !strings.Contains(err.Error(), "limit of 3 B") {
		t.Errorf("over the limit: %v", err)
	}
}
