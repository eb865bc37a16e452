package benchrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/spark/cluster"
)

var secretSetting = regexp.MustCompile(`(?i)secret|password|token|access[.]?key`)

func parseSparkConf(settings []string) (map[string]string, error) {
	conf := map[string]string{}
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, "=")
		switch {
		case !ok || !strings.HasPrefix(key, "spark."):
			return nil, errors.New("--spark-conf takes KEY=VALUE, such as spark.executor.memory=4g")
		case secretSetting.MatchString(key):
			return nil, fmt.Errorf("--spark-conf %s would show in command lines and results: give Spark's secret in $_SPARK_AUTH_SECRET", key)
		}
		conf[key] = value
	}
	return conf, nil
}

// useCluster moves the plan's cases to the cluster, if there is one.
func (o Options) useCluster(ctx context.Context, plan *measure.Plan, peers *peer.Manager, worker measure.Worker, progress measure.Progress) error {
	c := o.Cluster
	switch {
	case c.Master == "" && (c.PlainText || len(o.SparkConf) > 0):
		return errors.New("--plain-text and --spark-conf are for a cluster: add --spark MASTER")
	case c.Master == "":
		return nil
	case o.Emit != "" || o.Profile != "":
		return errors.New("--emit and --profile work on one machine: drop them, or --spark")
	}
	conf, err := parseSparkConf(o.SparkConf)
	if err != nil {
		return err
	}
	d := &cluster.Driver{Catalog: o.Catalog, Spark: peers, Binary: worker.Binary, PlainText: c.PlainText, Local: worker, Note: progress.Note}
	if err := d.UsePlan(plan); err != nil {
		return err
	}
	if d.Address, err = cluster.DriverAddress(ctx, c.Master); err != nil {
		return err
	}
	d.Address, d.BindAddress = cmp.Or(conf["spark.driver.host"], d.Address), conf["spark.driver.bindAddress"]
	conf["spark.driver.host"] = d.Address
	peers.Sampler = d
	return peers.UseCluster(plan, c.Master, conf)
}
