package eventlog

// maxSum is where sums stop, short of overflow. Only a damaged log comes near it.
const maxSum = 1 << 61

func sum(a, b int64) int64 { return min(a+b, maxSum) }

// A volume is an amount of shuffled data.
type volume struct{ bytes, records int64 }

func (v *volume) add(w volume) { v.bytes, v.records = sum(v.bytes, w.bytes), sum(v.records, w.records) }

// A measure picks one of a volume's counts.
type measure func(*volume) *int64

func inBytes(v *volume) *int64   { return &v.bytes }
func inRecords(v *volume) *int64 { return &v.records }
