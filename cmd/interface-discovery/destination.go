package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/otlp"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/publish"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const requestTimeout = 30 * time.Second

// destination is where the agent writes: the API server, or a collector.
type destination struct {
	inventory publish.Store
	health    monitor.Store
	// logger names the node.
	logger *slog.Logger
	// close is called after the last write.
	close func()
}

func openDestination(o options, logger *slog.Logger) (*destination, error) {
	if o.collector.Endpoint != "" {
		return openCollector(o, logger)
	}
	return openAPIServer(o, logger)
}

func openCollector(o options, logger *slog.Logger) (*destination, error) {
	if o.node == "" {
		hostName, err := os.Hostname()
		if err != nil {
			return nil, fmt.Errorf("--node-name must be set, as the host name cannot be read: %w", err)
		}
		o.node, _, _ = strings.Cut(hostName, ".")
	}
	if err := record.CheckNodeName(o.node); err != nil {
		return nil, fmt.Errorf("--node-name: %w", err)
	}
	o.collector.UserAgent = program + "/" + version
	client, err := otlp.NewClient(o.collector)
	if err != nil {
		return nil, err
	}
	logger = logger.With("node", o.node)
	if o.stateDir == "" {
		logger.Warn("No --state-dir is set, so a restart forgets the last switch ports, and the episodes that were still to be sent")
	}
	outbox := otlp.NewOutbox(o.node, o.stateDir, client.Post, logger)
	if !o.portHealth {
		outbox.ForgetHealth()
	}
	ctx, cancel := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	sending.Go(func() { outbox.Run(ctx) })
	return &destination{inventory: otlp.Inventory{Outbox: outbox}, health: otlp.Health{Outbox: outbox}, logger: logger, close: func() {
		cancel()
		sending.Wait()
	}}, nil
}

func openAPIServer(o options, logger *slog.Logger) (*destination, error) {
	if o.node == "" {
		return nil, errors.New("--node-name or NODE_NAME must be set; --print and --endpoint need neither")
	}
	if len(validation.IsDNS1123Subdomain(o.node)) > 0 {
		return nil, fmt.Errorf("--node-name: %q is not a Node's name", o.node)
	}
	client, namespace, err := connect(o)
	if err != nil {
		return nil, err
	}
	logger = logger.With("node", o.node, "namespace", namespace)
	return &destination{
		inventory: publish.NewObject(client, namespace, o.node, logger), health: publish.NewHealthObject(client, namespace, o.node),
		logger: logger, close: func() {},
	}, nil
}

// connect uses the dynamic client: the typed ones would bring every Kubernetes API type into memory.
func connect(o options) (client dynamic.Interface, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("needs a pod's service account or --kubeconfig: %w", err)
	}
	if namespace = o.namespace; namespace == "" {
		if namespace, _, err = loader.Namespace(); err != nil {
			return nil, "", fmt.Errorf("--namespace: %w", err)
		}
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, "", fmt.Errorf("--namespace: %q is not a namespace's name", namespace)
	}
	config.UserAgent, config.Timeout = program+"/"+version, requestTimeout
	// The CRD of cloudvision-job-kubernetes lacks the ips field, which would draw a warning at each write.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err = dynamic.NewForConfig(config)
	return client, namespace, err
}
