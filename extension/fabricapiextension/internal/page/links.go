package page

import (
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// The paths of the views. A name is a parameter, because browsers and proxies rewrite paths that have "..", "//" or "%2F".
const (
	frontPath   = ""
	searchPath  = "search"
	jobPath     = "job"
	whoPath     = "who"
	explainPath = "explain"
	impactPath  = "impact"
	portsPath   = "ports"
)

type link struct{ Text, URL string }

// url leads to another view, in the same zone.
func (r *request) url(path, name string, at time.Time) string {
	return r.encode(path, name, at, url.Values{})
}

// with leads to the same view with one parameter changed.
func (r *request) with(param, value string) string { return r.change(url.Values{param: {value}}) }

// without leads to the same view without some parameters.
func (r *request) without(params ...string) string { return r.change(nil, params...) }

// change leads to the same view with some parameters set, and others dropped.
func (r *request) change(set url.Values, drop ...string) string {
	others := maps.Clone(r.query)
	for _, param := range drop {
		others.Del(param)
	}
	maps.Copy(others, set)
	return r.encode(r.path, r.name, r.at, others)
}

// atTime leads to the same view at another time, which is zero for now.
func (r *request) atTime(at time.Time) string {
	return r.encode(r.path, r.name, at, maps.Clone(r.query))
}

// encode puts the name first and leaves slashes and colons as they are, so that a pasted URL can be read.
func (r *request) encode(path, name string, at time.Time, others url.Values) string {
	var params []string
	if name != "" {
		params = append(params, nameParam+"="+url.QueryEscape(name))
	}
	if !at.IsZero() {
		params = append(params, atParam+"="+at.UTC().Format(time.RFC3339Nano))
	}
	if r.zone != time.UTC {
		params = append(params, zoneParam+"="+url.QueryEscape(r.zone.String()))
	}
	others.Del(nameParam)
	others.Del(atParam)
	others.Del(zoneParam)
	if len(others) > 0 {
		params = append(params, others.Encode())
	}
	// Without a slash before the first colon, html/template would take the URL for one of an unsafe scheme.
	path = "./" + r.root + path
	if len(params) == 0 {
		return path
	}
	return path + "?" + strings.ReplaceAll(strings.ReplaceAll(strings.Join(params, "&"), "%2F", "/"), "%3A", ":")
}

// during gives the time of the view if it lies in a period, and otherwise the nearest that does.
// A link from a finished job to its port thus shows that job, and not the next.
func (r *request) during(from, until time.Time) time.Time {
	switch at := r.moment(); {
	case !r.at.IsZero() && at.Before(from):
		return from
	case until.IsZero() || at.Before(until):
		return r.at
	default:
		return times.Later(from, until.Add(-time.Second))
	}
}

func (r *request) runLink(run fabricapi.Run, at time.Time) link {
	return link{fabricapi.WithAlias(run.FullName(), run.Alias()), r.url(jobPath, fabricapi.InCluster(run.ID, run.Cluster), at)}
}

// lastingName is a job's name in a form that still fits once a namesake has started in another namespace or cluster.
func lastingName(namespace, name, cluster string) string {
	return fabricapi.InCluster(namespace+"/"+name, cluster)
}

// portLinks lead to both ends of a cable. What is not known has no text.
type portLinks struct{ Node, NIC, Address, RDMADevice, Switch, SwitchPort link }

func (r *request) portLinks(port fabricapi.Port, at time.Time) portLinks {
	who := func(text, name string) link { return link{text, r.url(whoPath, name, at)} }
	return portLinks{
		Node:       who(port.Node, fabricapi.InCluster(port.Node, port.Cluster)),
		NIC:        who(port.NIC, fabricapi.InCluster(port.Node+"/"+port.NIC, port.Cluster)),
		Address:    who(port.MAC+port.GUID, fabricapi.InCluster(port.MAC+port.GUID, port.Cluster)),
		RDMADevice: who(port.RDMADevice, fabricapi.InCluster(port.Node+"/"+port.RDMADevice, port.Cluster)),
		Switch:     who(port.Switch, port.Switch),
		SwitchPort: who(port.SwitchPort, port.Switch+":"+port.SwitchPort),
	}
}

// holdingLinks lead to a time at which the holding was held.
func (r *request) holdingLinks(cluster string, h fabricapi.Holding) portLinks {
	port := fabricapi.Port{Cluster: cluster, Node: h.Node, NIC: h.NIC, MAC: h.MAC, GUID: h.GUID, Switch: h.Switch, SwitchPort: h.SwitchPort}
	return r.portLinks(port, r.during(h.From, h.Until))
}
