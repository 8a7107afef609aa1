package model

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

var (
	jobGVK        = schema.GroupVersionKind{Group: "batch", Version: "v1", Kind: "Job"}
	jobSetGVK     = schema.GroupVersionKind{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"}
	trainingGVK   = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Training"}
	deploymentGVK = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
	replicaSetGVK = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "ReplicaSet"}
	nodeStateGVK  = schema.GroupVersionKind{Group: "cloudvision.arista.io", Version: "v1", Kind: "NodeInterfaceState"}

	jobKind        = &kind{gvk: jobGVK, hasStatus: true, hasResumeTime: true, hasEndTime: true, content: jobContent}
	jobSetKind     = &kind{gvk: jobSetGVK, child: jobGVK, hasStatus: true, hasResumeTime: true, hasEndTime: true, content: jobSetContent}
	trainingKind   = &kind{gvk: trainingGVK, hasStatus: true, content: trainingContent}
	deploymentKind = &kind{gvk: deploymentGVK, child: replicaSetGVK, content: deploymentContent}
	unknownKind    = &kind{gvk: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Sweep"}}
	// noOwner stands for bare pods, each of which is a job.
	noOwner = &kind{gvk: schema.GroupVersionKind{Kind: "Bare"}}
)

// kind is a kind of workload.
type kind struct {
	gvk schema.GroupVersionKind
	// child, unless empty, stands between it and its pods.
	child schema.GroupVersionKind
	// hasStatus is set if it can be suspended and has an outcome. The others say which times that status names.
	hasStatus, hasResumeTime, hasEndTime bool
	// content is nil if the collector can read no object of it.
	content func(*workload) (spec, status fields)
}

type fields = map[string]any

// watches gives what the collector must be able to watch to follow a workload.
func (k *kind) watches() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{apisim.PodKind(), k.gvk, k.child}
}

func jobContent(w *workload) (spec, status fields) {
	return fields{"suspend": w.suspended, "parallelism": int64(w.size)},
		fields{"startTime": timestamp(w.resumed), "conditions": conditions(w, "Complete")}
}

func jobSetContent(w *workload) (spec, status fields) {
	workers := fields{"name": "workers", "replicas": int64(w.size), "template": fields{}}
	all := conditions(w, "Completed")
	if !w.suspended && w.resumed.After(w.exists.from) {
		all = append(all, fields{"type": "Suspended", "status": "False", "lastTransitionTime": timestamp(w.resumed)})
	}
	return fields{"suspend": w.suspended, "replicatedJobs": []any{workers}}, fields{"conditions": all}
}

func deploymentContent(w *workload) (spec, status fields) {
	return fields{"replicas": int64(w.size)}, fields{}
}

func trainingContent(w *workload) (spec, status fields) {
	return fields{"paused": w.suspended}, fields{"result": string(w.outcome)}
}

// trainingRules is the entry of the kinds setting that reads trainingContent. It gives no times and no size.
func trainingRules() fields {
	return fields{"group": trainingGVK.Group, "kind": trainingGVK.Kind, "outcome": "status.result", "suspended": "spec.paused"}
}

func conditions(w *workload, completed string) []any {
	conditionType := map[record.State]string{record.Completed: completed, record.Failed: "Failed"}[w.outcome]
	if w.suspended {
		conditionType = "Suspended"
	}
	if conditionType == "" {
		return []any{}
	}
	return []any{fields{"type": conditionType, "status": "True", "lastTransitionTime": timestamp(w.stopped)}}
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
