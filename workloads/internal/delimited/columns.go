package delimited

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/abridge"
)

// matches lists the columns of this name: as typed, or else in any letter case.
func matches(names []string, name string) []int {
	var exact, loose []int
	for i, n := range names {
		if n == name {
			exact = append(exact, i)
		} else if strings.EqualFold(n, name) || strings.EqualFold(strings.TrimLeft(n, "#% "), name) {
			loose = append(loose, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

// columns resolves names and numbers from 1 to indexes.
func (f *format) columns(flag string, list []string) ([]int, error) {
	var columns []int
	for _, name := range list {
		n, err := strconv.Atoi(name)
		switch found := matches(f.names, name); {
		case err == nil && n >= 1 && n <= f.width:
			columns = append(columns, n-1)
		case len(found) == 1:
			columns = append(columns, found[0])
		case len(found) > 1:
			return nil, fmt.Errorf("columns %d and %d are both named %q: give %s a number", found[0]+1, found[1]+1, name, flag)
		case err == nil:
			return nil, fmt.Errorf("%s %d is no column: with separator %s they are 1 to %d", flag, n, separatorName(f.separator), f.width)
		default:
			return nil, fmt.Errorf("%s %q is no column: they are %s", flag, name, quoteAll(f.names))
		}
	}
	return columns, nil
}

func quoteAll(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	return abridge.List(quoted, 60)
}
