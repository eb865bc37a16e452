package suite

import "slices"

// Groups lists the names that the suite gives to its cases, each once.
func (s *Suite) Groups() (groups []string) {
	for _, layer := range s.cases {
		for _, name := range layer.over(s.top)[keyGroup].texts {
			if !slices.Contains(groups, name) {
				groups = append(groups, name)
			}
		}
	}
	return groups
}
