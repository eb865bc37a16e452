package harness

// A Cluster is where a run's executors were, if Spark hosted them.
type Cluster struct {
	Master string `json:"master"`
	// PlainText says that blocks crossed the network unencrypted.
	PlainText bool `json:"plain_text"`
}

// A Share is what one executor of a cluster did in a sample.
type Share struct {
	Host string `json:"host"`
	// InputBytes is the size of the splits that it held.
	InputBytes int64   `json:"input_bytes"`
	Metrics    Metrics `json:"metrics"`
}
