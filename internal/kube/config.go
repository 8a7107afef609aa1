// Package kube is how the receivers reach Kubernetes: clients, API discovery, and watches that keep little.
package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// AuthType says where the credentials for the API server come from.
type AuthType string

// The values of auth_type.
const (
	AuthServiceAccount AuthType = "serviceAccount"
	AuthKubeConfig     AuthType = "kubeConfig"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *AuthType) UnmarshalText(text []byte) error {
	return setting.Choose(a, text, AuthServiceAccount, AuthKubeConfig)
}

// Verify fails if the credentials cannot be loaded. It tells the host's election how to find out which cluster they lead to.
func (a AuthType) Verify(host component.Host) error {
	if _, err := a.restConfig(); err != nil {
		return err
	}
	elector, err := election.Find(host)
	if elector != nil {
		elector.RequireCluster(a.clusterUID)
	}
	return err
}

// clusterUID gives that of the namespace kube-system, which OpenTelemetry's conventions take for the cluster's.
func (a AuthType) clusterUID(ctx context.Context) (string, error) {
	config, err := a.restConfig()
	if err != nil {
		return "", err
	}
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return "", err
	}
	namespace, err := client.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	// A proxy for tenants hides the namespaces of others.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return string(namespace.UID), nil
}

// restConfig loads the credentials. It does not contact the API server.
func (a AuthType) restConfig() (*rest.Config, error) {
	if a == AuthKubeConfig {
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
		if err != nil {
			return nil, fmt.Errorf("auth_type: %s needs KUBECONFIG or ~/.kube/config: %w", a, err)
		}
		return config, nil
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("auth_type: %s works only inside a pod; elsewhere use %s: %w", a, AuthKubeConfig, err)
	}
	return config, nil
}

// Namespaces is the namespaces setting: a list or one comma-separated string. Empty means all.
type Namespaces []string

// UnmarshalText takes the setting as one string.
func (n *Namespaces) UnmarshalText(text []byte) error {
	*n = Namespaces{string(text)}
	return nil
}

// Names gives the distinct namespaces in order, or nil for all.
func (n Namespaces) Names() []string {
	var names []string
	for _, item := range n {
		for name := range strings.SplitSeq(item, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ToWatch gives the namespace of each watch that is needed; metav1.NamespaceAll stands for all.
func (n Namespaces) ToWatch() []string {
	if names := n.Names(); len(names) > 0 {
		return names
	}
	return []string{metav1.NamespaceAll}
}

// Validate implements confmap's validator.
func (n Namespaces) Validate() error {
	for _, name := range n.Names() {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not a namespace's name; leave the list empty for all namespaces", name)
		}
	}
	return nil
}
