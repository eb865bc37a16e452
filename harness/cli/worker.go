package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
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
