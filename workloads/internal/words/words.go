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
	s := &source.Source{Layout: shuffle.Layout{Key: shuffle.Variable, Value: len(one)}, Value: source.Field{Kind: source.Number}}
	return open(spec, s, func(b *shuffle.Batch, word []byte) { b.Append(word, one) })
}

// Initials gives each word as a value, with its first character as the key.
func Initials(spec source.Spec) ([]*source.Source, error) {
	s := &source.Source{Layout: shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}}
	return open(spec, s, func(b *shuffle.Batch, word []byte) {
		_, size := utf8.DecodeRune(word)
		b.Append(word[:size], word)
	})
}

type reader struct {
	*source.Source
	spec  source.Spec
	files []textfile.File
	add   func(b *shuffle.Batch, word []byte)
}

func open(spec source.Spec, s *source.Source, add func(*shuffle.Batch, []byte)) ([]*source.Source, error) {
	var err error
	r := &reader{Source: s, spec: spec, add: add}
	if s.Share, err = textfile.Share(spec); err != nil {
		return nil, err
	}
	if r.files, s.Notes, err = textfile.List(spec.Inputs); err != nil {
		return nil, err
	}
	s.Read = r.read
	for _, file := range r.files {
		head, err := file.Head(cut)
		if skippable(file, err) {
			continue
		}
		if err != nil {
			return nil, explain(file, err)
		}
		b := shuffle.Batch{Layout: s.Layout}
		r.parse(&b, head.Text, 1, 0)
		s.Bytes = int64(s.Share * float64(head.Estimate(r.files, len(head.Text), b)))
		break
	}
	return []*source.Source{s}, nil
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
	found := false
	err := parallel.Run(ctx, r.Layout, func(submit func(parallel.Task) error) error {
		for i, file := range r.files {
			err := r.readFile(file, splitmix.Stream(r.spec.Seed).At(uint64(i)), submit)
			if skippable(file, err) {
				skipped = append(skipped, file.Path)
			} else if err != nil {
				return explain(file, err)
			}
		}
		return nil
	}, func(b shuffle.Batch) error {
		found = true
		return emit(b)
	})
	if len(skipped) > 0 {
		r.Notes = append(r.Notes, "skipped as not text: "+abridge.List(skipped, 5))
	}
	if err == nil && !found {
		return textfile.NothingIn(r.spec.Inputs, "words", r.Share)
	}
	return err
}

func (r *reader) readFile(file textfile.File, random splitmix.Stream, submit func(parallel.Task) error) error {
	share := r.Share
	yield := func(text []byte) error {
		random := splitmix.Stream(random.Uint64())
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
			return file.Blocks(0, r.Share, random, nextSpace, yield)
		}
	}
	return file.Chunks(cut, yield)
}
