package main

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

const (
	bystandersNamespace = "web"
	podsPerDeployment   = 10
	// revisions is how many ReplicaSets each Deployment has. Only the first has pods.
	revisions = 3
)

func deploymentName(i int) string { return fmt.Sprint("frontend-", i) }

func replicaSetName(i int) string {
	return fmt.Sprint(deploymentName(i/revisions), "-5d8f7c9b6", i%revisions)
}

func (b *bench) bystander(i int) *corev1.Pod {
	return trainingpod.Bystander(place(bystandersNamespace, replicaSetName(i/podsPerDeployment*revisions), i), b.seeder.created)
}

func (b *bench) deployment(i int) *appsv1.Deployment {
	pod := b.bystander(i * podsPerDeployment)
	pod.Spec.NodeName = ""
	deployment := &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: bystandersNamespace, Name: deploymentName(i), UID: uidOf(bystandersNamespace, deploymentName(i)), Labels: pod.Labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(podsPerDeployment)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}
	deployment.ManagedFields = trainingpod.ManagedFields(deployment, b.seeder.created)
	return deployment
}

func (b *bench) replicaSet(i int) object {
	owner := b.deployment(i / revisions)
	return &appsv1.ReplicaSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: bystandersNamespace, Name: replicaSetName(i), Labels: owner.Labels, ManagedFields: owner.ManagedFields,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: owner.Spec.Selector, Template: owner.Spec.Template},
	}
}

func (b *bench) measureBystanders(ctx context.Context) error {
	if b.bystanders == 0 {
		return nil
	}
	log.Printf("Writing %d pods of no job", b.bystanders)
	// The one job among them shows when the collector has seen them all.
	if err := b.putGang(ctx, bystandersNamespace, 1, 0, 1); err != nil {
		return err
	}
	oneJob := plan{jobs: 1, jobsIn: bystandersNamespace}
	without, err := b.runTrial(ctx, oneJob)
	if err != nil {
		return err
	}
	deployments := (b.bystanders + podsPerDeployment - 1) / podsPerDeployment
	for _, stage := range []struct {
		name string
		add  func() error
	}{
		{fmt.Sprintf("Peak RSS for each of %d pods of no job", b.bystanders), func() error {
			return b.putPods(ctx, 0, b.bystanders, func(i int) object { return b.bystander(i) })
		}},
		{fmt.Sprintf("The same with their %d Deployments and %d ReplicaSets", deployments, deployments*revisions), func() error {
			if err := b.seeder.put(ctx, "deployments", 0, deployments, func(i int) object { return b.deployment(i) }); err != nil {
				return err
			}
			return b.seeder.put(ctx, "replicasets", 0, deployments*revisions, b.replicaSet)
		}},
		{"The same where a kind that can own Deployments is installed", func() error {
			return b.cluster.InstallSchemalessCRD(ctx, schema.GroupVersionKind{Group: "serving.kserve.io", Version: "v1beta1", Kind: "InferenceService"})
		}},
	} {
		if err := stage.add(); err != nil {
			return err
		}
		with, err := b.runTrial(ctx, oneJob)
		if err != nil {
			return err
		}
		b.table.add(stage.name, fmt.Sprintf("%.2f KiB", with.above(without).peak/1024/float64(b.bystanders)), "0.5 KiB")
	}
	return nil
}
