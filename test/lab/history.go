package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
)

// API gives a client of the collector's fabric_api.
func (c *Collector) API() client.Client { return client.Client{Server: c.APIURL()} }

// WaitUntilKnown waits until the history vouches for the present.
func (c *Collector) WaitUntilKnown(ctx context.Context) error {
	return c.WaitFor(ctx, func(ctx context.Context) error {
		jobs, err := c.API().Jobs(ctx, fabricapi.Query{Limit: 1})
		if err == nil && !jobs.Known {
			return fmt.Errorf("the present is not known: %+v", jobs.Moment)
		}
		return err
	})
}

// Holdings gives a line for each holding of an answer, sorted, as in "train gpu-1/rail0 leaf-1:Ethernet1 inferred".
// The last word may also be "approximate".
func Holdings(answer *fabricapi.Holders) []string {
	lines := []string{}
	for _, holder := range answer.Holders {
		for _, holding := range holder.Holdings {
			words := []string{holder.Name, strings.TrimSuffix(holding.Node+"/"+holding.NIC, "/")}
			if holding.Switch != "" {
				words = append(words, holding.Switch+":"+holding.SwitchPort)
			}
			if holding.Inferred {
				words = append(words, "inferred")
			}
			if holding.Approximate {
				words = append(words, "approximate")
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	slices.Sort(lines)
	return lines
}
