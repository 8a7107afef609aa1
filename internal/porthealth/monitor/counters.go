package monitor

import (
	_ "embed" // It has the table.
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

//go:embed counters.yaml
var builtInCounters []byte

// source is where a counter is read.
type source string

const (
	sourceNet        source = "net"
	sourceRDMA       source = "rdma"
	sourceEthtool    source = "ethtool"
	sourceInfiniBand source = "infiniband"
)

func sources() []source { return []source{sourceNet, sourceRDMA, sourceEthtool, sourceInfiniBand} }

// Counter is a row of the table. counters.yaml describes its fields.
type Counter struct {
	Source    source          `json:"source"`
	Driver    string          `json:"driver"`
	Name      string          `json:"name"`
	Kind      porthealth.Kind `json:"kind"`
	PerMinute *int64          `json:"per_minute"`
	PerGbps   bool            `json:"per_gbps"`
	Bits      int             `json:"bits"`
}

// Counters gives the built-in table with a user's rows, in YAML. A row with the source, driver and name of a built-in one replaces that.
func Counters(overrides []byte) (table []Counter, err error) {
	for _, text := range [][]byte{builtInCounters, overrides} {
		var rows []Counter
		if err := yaml.UnmarshalStrict(text, &rows); err != nil {
			return nil, fmt.Errorf("it must be a list of counters: %w", err)
		}
		for i, row := range rows {
			if err := row.validate(); err != nil {
				return nil, fmt.Errorf("counter %d (%q): %w", i+1, row.Name, err)
			}
			table = append(slices.DeleteFunc(table, func(c Counter) bool { return c.Source == row.Source && c.Driver == row.Driver && c.Name == row.Name }), row)
		}
	}
	return slices.DeleteFunc(table, func(c Counter) bool { return *c.PerMinute == 0 }), nil
}

func (c Counter) validate() error {
	const longestName = 100
	_, patternErr := path.Match(c.Name, "")
	switch {
	case !slices.Contains(sources(), c.Source):
		return errors.New("source must be net, rdma, ethtool or infiniband")
	case !fs.ValidPath(c.Name) || patternErr != nil || len(c.Name) > longestName:
		return errors.New("name must be that of a statistic, or a path within the port's folder")
	case c.Source == sourceEthtool && c.Driver == "":
		return errors.New("driver must be set for ethtool")
	case c.PerMinute == nil || *c.PerMinute < 0:
		return errors.New("per_minute must be set, to 0 or more")
	case *c.PerMinute > 0 && !slices.Contains(porthealth.Kinds(), c.Kind):
		return fmt.Errorf("kind must be one of %s", porthealth.JoinKinds(porthealth.Kinds()))
	case c.Kind == porthealth.SlowLink && (c.Source != sourceNet || c.Name != "speed"):
		return errors.New("the kind slow_link is only for the name speed, of the source net")
	case c.Bits < 0 || c.Bits > 64:
		return errors.New("bits must be from 1 to 64")
	}
	return nil
}
