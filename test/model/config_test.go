package model

import (
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

const (
	// These are shorter than the defaults, so that histories outlast them.
	pendingTimeout  = 40 * time.Second
	nodeGracePeriod = 50 * time.Second
	retention       = 90 * time.Second
	// quietTime outlasts every timer, time-out and back-off.
	quietTime = 90 * time.Second
)

func newConfig(allocation string) (*pipeline.Config, error) {
	kinds := []any{trainingRules()}
	// Compiling the rules of a kind costs more than the rest of a start.
	for group, names := range map[string][]string{
		"argoproj.io":              {"Workflow"},
		"batch.volcano.sh":         {"Job"},
		"kubeflow.org":             {"PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob"},
		"leaderworkerset.x-k8s.io": {"LeaderWorkerSet"},
		"ray.io":                   {"RayJob", "RayCluster", "RayService"},
		"run.ai":                   {"RunaiJob", "TrainingWorkload", "InteractiveWorkload", "DistributedWorkload", "InferenceWorkload", "DistributedInferenceWorkload"},
		"sparkoperator.k8s.io":     {"SparkApplication"},
		"trainer.kubeflow.org":     {"TrainJob"},
		"workload.codeflare.dev":   {"AppWrapper"},
	} {
		for _, name := range names {
			kinds = append(kinds, fields{"group": group, "kind": name, "enabled": false})
		}
	}
	return pipeline.NewConfig(confmap.NewFromStringMap(fields{
		"receivers::k8s_job::kinds": kinds,
		"processors::lifecycle":     fields{"pending_timeout": pendingTimeout, "node_grace_period": nodeGracePeriod, "retention": retention},
		"exporters::cloudvision":    fields{"allocation": allocation, "max_concurrent_requests": 3},
	}))
}
