package shufflebench

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Codec turns a type into bytes and back. Keys are equal if their bytes are,
// and sort as their bytes do. Several goroutines may call it at once.
type Codec[T any] struct {
	// Append adds the bytes of v to dst.
	Append func(dst []byte, v T) ([]byte, error)
	// Decode may keep data.
	Decode func(data []byte) (T, error)
	// Width is the length of every encoding, or 0 if they differ. A fixed width is faster.
	Width int
}

// A form is how a type becomes bytes.
type form uint8

const (
	number form = iota // eight bytes, whatever its own size
	text
	byteSlice
	raw // the value's own memory
	custom
)

// A role says how a job uses a field.
type role uint8

const (
	asValue   role = iota
	asKey          // equal keys must have equal bytes
	asSortKey      // and bytes must sort as the keys do
)

// A field is the key or the value of a record. To avoid a function call for each
// record, the built-in forms are a switch that reads a T as its underlying type.
type field[T any] struct {
	form  form
	width int
	role  role
	order order // of a number that is a key
	codec Codec[T]
}

// newField cancels the job if T cannot be encoded.
func newField[T any](j *job, r role) *field[T] {
	f, t := &field[T]{role: r, width: shuffle.Variable}, reflect.TypeFor[T]()
	if codec, ok := j.codecs[t].(Codec[T]); ok {
		if codec.Append == nil || codec.Decode == nil || codec.Width < 0 {
			j.cancel(fmt.Errorf("the codec of %v needs Append, Decode, and a Width of 0 or more", t))
		}
		f.form, f.codec, f.width = custom, codec, cmp.Or(codec.Width, shuffle.Variable)
		return f
	}
	switch kind := t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Float64:
		f.form, f.width, f.order = number, 8, newOrder(t, r)
	case kind == reflect.String:
		f.form = text
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		f.form = byteSlice
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8, t.Size() == 0:
		f.form, f.width = raw, int(t.Size())
	default:
		j.cancel(fmt.Errorf("there is no codec for %v: pass one with WithCodec", t))
	}
	return f
}

// encode returns the bytes of *v, which lie in *v or in *scratch.
func (f *field[T]) encode(v *T, scratch *[]byte) (data []byte, err error) {
	switch f.form {
	case number:
		word := bitsOf(*v)
		if f.role != asValue {
			word = f.order.encode(word)
		}
		*scratch = binary.LittleEndian.AppendUint64((*scratch)[:0], word)
		return *scratch, nil
	case text:
		s := *(*string)(unsafe.Pointer(v))
		return unsafe.Slice(unsafe.StringData(s), len(s)), nil
	case byteSlice:
		return *(*[]byte)(unsafe.Pointer(v)), nil
	case raw:
		return unsafe.Slice((*byte)(unsafe.Pointer(v)), f.width), nil
	default:
		if *scratch, err = f.codec.Append((*scratch)[:0], *v); err != nil {
			return nil, fmt.Errorf("cannot encode a value of type %v: %w", reflect.TypeFor[T](), err)
		}
		if f.width > 0 && len(*scratch) != f.width {
			return nil, fmt.Errorf("the codec of %v gave %d bytes, but its Width is %d", reflect.TypeFor[T](), len(*scratch), f.width)
		}
		return *scratch, nil
	}
}

// decode copies whatever it keeps, since data is reused and may be outside the heap.
func (f *field[T]) decode(data []byte) (v T, err error) {
	switch f.form {
	case number:
		word := binary.LittleEndian.Uint64(data)
		if f.role != asValue {
			word = f.order.decode(word)
		}
		return fromBits[T](word), nil
	case text:
		*(*string)(unsafe.Pointer(&v)) = string(data)
	case byteSlice:
		*(*[]byte)(unsafe.Pointer(&v)) = bytes.Clone(data)
	case raw:
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&v)), f.width), data)
	default:
		if v, err = f.codec.Decode(bytes.Clone(data)); err != nil {
			err = fmt.Errorf("cannot decode a value of type %v: %w", reflect.TypeFor[T](), err)
		}
	}
	return v, err
}
