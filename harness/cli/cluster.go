package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/spark/cluster"
)

type clusterOptions struct {
	harness.Cluster
	conf []string
}

func (o *clusterOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Master, "spark", "", "run the executors on the cluster of this `MASTER`, such as spark://host:7077")
	flags.StringArrayVar(&o.conf, "spark-conf", nil, "with --spark, a setting of the Spark application as `KEY=VALUE`; may be repeated")
	flags.BoolVar(&o.PlainText, "plain-text", false, "with --spark, send blocks between executors unencrypted")
}

// record is what the results say of the cluster, or nil if there is none.
func (o clusterOptions) record() *harness.Cluster {
	if o.Master == "" {
		return nil
	}
	return &o.Cluster
}

var secretSetting = regexp.MustCompile(`(?i)secret|password|token|access[.]?key`)

func (o clusterOptions) settings() (map[string]string, error) {
	conf := map[string]string{}
	for _, setting := range o.conf {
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
func (a *app) useCluster(ctx context.Context, o runOptions, plan *measure.Plan, peers *peer.Manager, binary string, progress measure.Progress) error {
	switch c := o.cluster; {
	case c.Master == "" && (c.PlainText || len(c.conf) > 0):
		return errors.New("--plain-text and --spark-conf are for a cluster: add --spark MASTER")
	case c.Master == "":
		return nil
	case o.emit != "" || o.profile != "":
		return errors.New("--emit and --profile work on one machine: drop them, or --spark")
	}
	conf, err := o.cluster.settings()
	if err != nil {
		return err
	}
	d := &cluster.Driver{Catalog: a.catalog, Spark: peers, Binary: binary, PlainText: o.cluster.PlainText, Local: peers.Sampler, Note: progress.Note}
	if err := d.UsePlan(plan); err != nil {
		return err
	}
	if d.Address, err = cluster.DriverAddress(ctx, o.cluster.Master); err != nil {
		return err
	}
	d.Address, d.BindAddress = cmp.Or(conf["spark.driver.host"], d.Address), conf["spark.driver.bindAddress"]
	conf["spark.driver.host"] = d.Address
	peers.Sampler = d
	return peers.UseCluster(plan, o.cluster.Master, conf)
}

func (a *app) executorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    cluster.ExecutorCommand,
		Short:  "Run one executor inside a Spark task",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cluster.Serve(cmd.Context(), a.catalog, cmd.InOrStdin(), a.stdout)
		},
	}
}
