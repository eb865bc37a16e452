package summary

import "github.com/shufflebench/shufflebench/harness/internal/report/ranking"

// Row and Sections serve only a test of package suite, which can use package ranking itself.
type Row = ranking.Row

// Sections is [ranking.Sections].
var Sections = ranking.Sections
