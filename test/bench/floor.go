package main

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const floorSynced = "floor synced"

// runFloor is the least that any client-go program pays to follow the pods: it keeps only their names.
func runFloor(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.DisableCompression = true // As in the collector.
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	informer := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, nil)
	if err := informer.SetTransform(func(object any) (any, error) {
		if pod, ok := object.(*corev1.Pod); ok {
			return &metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}, nil
		}
		return object, nil
	}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		fmt.Println(floorSynced, len(informer.GetStore().ListKeys()))
	}
	<-ctx.Done()
	return nil
}
