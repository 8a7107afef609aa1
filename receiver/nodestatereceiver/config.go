package nodestatereceiver

import (
	"errors"
	"fmt"
	"reflect"

	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// Config holds the settings of the node_state receiver.
type Config struct {
	// AuthType says where the credentials for the API server come from.
	AuthType kube.AuthType `mapstructure:"auth_type"`
	// Namespaces are searched for state objects. Empty means all.
	Namespaces kube.Namespaces `mapstructure:"namespaces"`
	// Source says whose state objects are read.
	Source source `mapstructure:"source"`
	// OTLP may be set only if that is the source.
	OTLP OTLPConfig `mapstructure:"otlp"`
	// InterfaceType says which NICs are reported.
	InterfaceType interfaceType `mapstructure:"interface_type"`
	// CablingFile is a CSV file with the switch port that is planned for each NIC. It is read again when it changes.
	CablingFile string `mapstructure:"cabling_file"`
	// IBNetDiscoverFile has the output of `ibnetdiscover -p`, which gives the switch ports of InfiniBand ports. It is read again when it changes.
	IBNetDiscoverFile string `mapstructure:"ibnetdiscover_file"`
	// PortHealth turns on the watch of the agents' reports on their ports.
	PortHealth bool `mapstructure:"port_health"`

	// These matter only in a metrics pipeline.
	ControllerConfig     scraperhelper.ControllerConfig `mapstructure:",squash"`
	MetricsBuilderConfig metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// Validate checks what the types of the settings do not.
func (c *Config) Validate() error {
	return errors.Join(sharedreceiver.CheckSchedule(c.ControllerConfig), c.validateSource())
}

func (c *Config) validateSource() error {
	switch {
	case c.Source != sourceOTLP && !reflect.DeepEqual(c.OTLP, defaultOTLPConfig()):
		return fmt.Errorf("otlp: is used only with `source: otlp`, but the source is %s", c.Source)
	case c.Source != sourceOTLP:
		return nil
	case len(c.Namespaces.Names()) > 0:
		return errors.New("namespaces: cannot be used with `source: otlp`, which reads no Kubernetes objects")
	}
	return c.OTLP.validate()
}

// source is a program that writes state objects, discovery or sriov_operator, or else otlp for agents that send their reports.
type source string

const (
	sourceDiscovery     source = "discovery"
	sourceSRIOVOperator source = "sriov_operator"
	sourceOTLP          source = "otlp"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *source) UnmarshalText(text []byte) error {
	return setting.Choose(s, text, sourceDiscovery, sourceSRIOVOperator, sourceOTLP)
}

func (s source) kinds() []record.Kind {
	switch s {
	case sourceOTLP:
		return []record.Kind{agentKind()}
	case sourceSRIOVOperator:
		// Some distributions ship the operator under an API group of their own.
		return []record.Kind{
			{Group: "sriovnetwork.openshift.io", Name: "SriovNetworkNodeState"},
			{Group: "sriovnetwork.k8s.cni.cncf.io", Name: "SriovNetworkNodeState"},
		}
	}
	return []record.Kind{{Group: interfacestate.Group, Name: interfacestate.Kind}}
}

// interfaceType is a choice of NICs: all, pf or vf. A NIC without SR-IOV counts as a PF.
type interfaceType string

const (
	interfacesAll interfaceType = "all"
	interfacesPF  interfaceType = "pf"
	interfacesVF  interfaceType = "vf"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *interfaceType) UnmarshalText(text []byte) error {
	return setting.Choose(t, text, interfacesAll, interfacesPF, interfacesVF)
}

func (t interfaceType) includes(vf bool) bool {
	if vf {
		return t != interfacesPF
	}
	return t != interfacesVF
}
