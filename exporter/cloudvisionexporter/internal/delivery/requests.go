package delivery

import (
	"context"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

// Caller makes one call to CloudVision.
type Caller interface {
	Call(ctx context.Context, r computejob.Request) computejob.Reply
	// ReadJob gives nil unless CloudVision holds the job and offers the read.
	ReadJob(ctx context.Context, id string) (*computejob.JobConfig, computejob.Reply)
}

// callKind sorts the calls that deliver records. A token may be good for one kind and not for another.
type callKind int

const (
	jobPost callKind = iota
	nodePost
	nodeDeletion
	callKinds
)

func callKindOf(k outbox.Key, p *outbox.Payload) callKind {
	switch {
	case k.Kind == outbox.KindJob:
		return jobPost
	case p.Inventory == nil:
		return nodeDeletion
	}
	return nodePost
}

func newRequest(k outbox.Key, p *outbox.Payload) (computejob.Request, error) {
	switch callKindOf(k, p) {
	case jobPost:
		return computejob.PostJob(newJobConfig(k.ID, p))
	case nodeDeletion:
		return computejob.DeleteNode(k.ID), nil
	default:
		rows, err := p.InventoryRows()
		if err != nil {
			return computejob.Request{}, err
		}
		return computejob.PostNode(newNodeConfig(k.ID, p.Location, rows))
	}
}

func newJobConfig(id string, p *outbox.Payload) computejob.JobConfig {
	job := computejob.JobConfig{Key: computejob.ResourceKey{ID: id}, Name: p.Name, Location: p.Location, State: computejob.JobState(p.State), Start: p.Start, End: p.End}
	if p.Tenant {
		job.Type = computejob.TenantType
	}
	if len(p.Nodes) > 0 {
		job.Nodes.Values = p.Nodes
	} else {
		job.Interfaces.Values = p.MACs.Strings()
	}
	return job
}

func newNodeConfig(id, location string, rows [][]string) computejob.NodeConfig {
	node := computejob.NodeConfig{Key: computejob.ResourceKey{ID: id}, Hostname: id, Location: location}
	node.Interfaces.Values = make([]computejob.DataInterface, len(rows))
	for i, row := range rows {
		node.Interfaces.Values[i] = computejob.DataInterface{Name: row[0], MAC: row[1], IPs: computejob.Values[string]{Values: row[2:]}}
	}
	return node
}
