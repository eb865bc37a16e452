package generate

import (
	"errors"
	"fmt"
	"math"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

const (
	maxRecords = 1 << 40
	maxKeySize = 64 << 10
	// maxValueSize lets a join's two values fit one record.
	maxValueSize = shuffle.MaxRecordSize / 4
	maxBytes     = 1 << 50
)

// resolve checks a spec, and fills in Distinct if that is 0.
func (g Generator) resolve(spec source.Spec) (source.Spec, error) {
	if err := g.check(spec); err != nil {
		return spec, err
	}
	most := int64(math.MaxInt64)
	if free := spec.KeySize - spec.KeyPrefix; free < 8 {
		most = 1 << (8 * free)
	}
	if g.Dimension == MostKeys {
		most = most / 5 * 4
	}
	if spec.Distinct == 0 {
		spec.Distinct = min(max(spec.Records/4, 1), most)
	}
	if g.Keys != Random && spec.Distinct > most {
		return spec, fmt.Errorf("--distinct %d is more than the %d that keys of this size allow: lower it, or raise --key-size", spec.Distinct, most)
	}
	records := spec.Records
	if g.Dimension != NoDimension {
		records += spec.Distinct
	}
	if records > maxBytes/int64(spec.KeySize+spec.ValueSize) {
		return spec, errors.New("the input would take over 1 PiB: lower --records or --value-size")
	}
	return spec, nil
}

func (g Generator) check(spec source.Spec) error {
	isShare := func(f float64) bool { return f >= 0 && f <= 1 }
	switch {
	case spec.Records < 0 || spec.Records > maxRecords:
		return fmt.Errorf("--records must be from 0 to %d, not %d", int64(maxRecords), spec.Records)
	case spec.Distinct < 0 || spec.Distinct > maxRecords:
		return fmt.Errorf("--distinct must be from 1 to %d, not %d", int64(maxRecords), spec.Distinct)
	case spec.KeySize < 1 || spec.KeySize > maxKeySize:
		return fmt.Errorf("--key-size must be from 1 to %d, not %d", maxKeySize, spec.KeySize)
	case spec.KeyPrefix < 0 || spec.KeyPrefix >= spec.KeySize:
		return fmt.Errorf("--key-prefix is part of the key, so it must be from 0 to %d with --key-size %d", spec.KeySize-1, spec.KeySize)
	case spec.ValueSize < 0 || spec.ValueSize > maxValueSize:
		return fmt.Errorf("--value-size must be from 0 to %d MiB, not %d", maxValueSize>>20, spec.ValueSize)
	case g.Values != Payload && spec.ValueSize != 8:
		return errors.New("sum and count add 8-byte values: drop --value-size, or choose group, sort, join or repartition")
	case !(spec.Zipf >= 0) || math.IsInf(spec.Zipf, 0):
		return fmt.Errorf("--zipf must be a number from 0 up, not %v", spec.Zipf)
	case !isShare(spec.HotShare):
		return fmt.Errorf("--hot-share must be from 0 to 1, not %v", spec.HotShare)
	case !isShare(spec.Compressible):
		return fmt.Errorf("--compressible must be from 0 to 1, not %v", spec.Compressible)
	case g.Keys == Shaped:
		return checkShaped(spec)
	}
	return nil
}
