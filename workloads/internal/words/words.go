// Package words reads text files as records, one for each word. A word is what
// [strings.Fields] yields, with its case kept.
package words

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/shufflebench/shufflebench/internal/abridge"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/parallel"
	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// Counts gives each word as a key, with the value 1.
func Counts(spec source.Spec) ([]*source.Source, error) {
	one := []byte{1, 7: 0}
	return open(spec, len(one), source.Number, func(b *shuffle.Batch, word []byte) { b.Append(word, one) })
}

// Initials gives each word as a value, with its first character as the key.
func Initials(spec source.Spec) ([]*source.Source, error) {
	return open(spec, shuffle.Variable, source.Text, func(b *shuffle.Batch, word []byte) {
		_, size := utf8.DecodeRune(word)
		b.Append(word[:size], word)
	})
}

type reader struct {
	*textfile.Input
	add func(b *shuffle.Batch, word []byte)
}

func open(spec source.Spec, valueSize int, kind source.Kind, add func(*shuffle.Batch, []byte)) ([]*source.Source, error) {
	in, err := textfile.Open(spec.Inputs, spec)
	if err != nil {
		return nil, err
	}
	r := &reader{in, add}
	r.Layout, r.Value.Kind, r.Read = shuffle.Layout{Key: shuffle.Variable, Value: valueSize}, kind, r.read
	for _, file := range r.Files {
		head, err := file.Head(cut)
		if skippable(file, err) {
			continue
		}
		if err != nil {
			return nil, explain(file, err)
		}
		b := shuffle.Batch{Layout: r.Layout}
		r.parse(&b, head.Text, 1, 0)
		r.Bytes = int64(r.Share * float64(r.Estimate(head, len(head.Text), b)))
		break
	}
	return []*source.Source{&r.Source}, nil
}

// cut leaves the last word, which may be only the start of one.
func cut(text []byte) int { return max(bytes.LastIndexFunc(text, unicode.IsSpace), 0) }

func nextSpace(text []byte) int { return bytes.IndexFunc(text, unicode.IsSpace) }

func skippable(file textfile.File, err error) bool {
	return file.InFolder && errors.Is(err, textfile.ErrBinary)
}

func explain(file textfile.File, err error) error {
	if errors.Is(err, textfile.ErrTooLong) {
		return fmt.Errorf("%s has a word %w", file.Path, err)
	}
	return err
}

func (r *reader) parse(b *shuffle.Batch, text []byte, share float64, random splitmix.Stream) {
	for word := range bytes.FieldsSeq(text) {
		if share == 1 || random.Float() < share {
			r.add(b, word)
		}
	}
}

func (r *reader) read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var skipped []string
	err := r.ReadFiles(ctx, "words", func(file textfile.File, submit parallel.Submit) error {
		err := r.readFile(file, submit)
		if skippable(file, err) {
			skipped = append(skipped, file.Path)
			return nil
		}
		return explain(file, err)
	}, emit)
	if len(skipped) > 0 {
		r.Notes = append(r.Notes, "skipped as not text: "+abridge.List(skipped, 5))
	}
	return err
}

func (r *reader) readFile(file textfile.File, submit parallel.Submit) error {
	share, seeds := r.Share, file.Random
	yield := func(text []byte) error {
		random := splitmix.Stream(seeds.Uint64())
		return submit(func(b *shuffle.Batch) error {
			r.parse(b, text, share, random)
			return nil
		})
	}
	if file.SuitsBlocks(share) {
		head, err := file.Head(cut)
		if err != nil {
			return err
		}
		if head.Plain {
			share = 1
			return file.Blocks(0, r.Share, nextSpace, yield)
		}
	}
	return file.Chunks(cut, func(c textfile.Chunk) error { return yield(c.Text) })
}
