package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/spark/cluster"
)

func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    measure.WorkerCommand + " VERB",
		Short:  "Answer one request from another bench process",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return worker.Serve(cmd.Context(), a.catalog, args[0], cmd.InOrStdin(), a.stdout)
		},
	}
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
