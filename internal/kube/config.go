// Package kube is how the receivers reach Kubernetes: clients, API discovery, and watches that keep little.
package kube

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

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

// Verify fails if the credentials cannot be loaded.
func (a AuthType) Verify() error {
	_, err := a.restConfig()
	return err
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
