package worker

// peakRSS is in bytes here, unlike on other systems.
func peakRSS() (int64, error) { return usage().Maxrss, nil }
