package eventlog

// maxSum is where sums stop, short of overflow. Only a damaged log comes near it.
const maxSum = 1 << 61

func sum(a, b int64) int64 { return min(a+b, maxSum) }

// A measure is one of a volume's counts.
type measure int

const (
	inBytes measure = iota
	inRecords
)

// A volume is an amount of shuffled data, by each measure.
type volume [2]int64

func (v *volume) add(w volume) {
	*v = volume{sum(v[inBytes], w[inBytes]), sum(v[inRecords], w[inRecords])}
}
