package cvsim

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

// object is a resource, or a filter for one, as JSON.
type object = map[string]any

// SetRefuseReads changes Options.RefuseReads.
func (s *Server) SetRefuseReads(refuse bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.RefuseReads = refuse
}

// SetReadFault makes every read meet the fault, and no other call.
func (s *Server) SetReadFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readFault = &fault
}

// Reads gives every read so far. Key is empty for a read of all.
func (s *Server) Reads() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reads)
}

// asRead reports whether the request is GET X?key.id=, GET X/all or POST X/all.
func asRead(r *http.Request) (Call, bool) {
	name, below := strings.CutPrefix(r.URL.Path, basePath)
	resource, all := strings.CutSuffix(name, "/all")
	call := Call{Time: time.Now(), Method: r.Method, Resource: resource}
	switch {
	case !below || resource != JobConfig && resource != NodeConfig:
		return Call{}, false
	case all:
		return call, r.Method == http.MethodGet || r.Method == http.MethodPost
	}
	call.Key = r.URL.Query().Get("key.id")
	return call, r.Method == http.MethodGet && call.Key != ""
}

func (s *Server) serveRead(w http.ResponseWriter, r *http.Request, call Call, body []byte) {
	s.mu.Lock()
	fault, latency := s.faultFor(call.Key), s.options.Latency
	if s.readFault != nil {
		fault = *s.readFault
	}
	s.mu.Unlock()

	answer := fault.reply
	if !sleep(r.Context(), latency+fault.delay) {
		answer = dropConnection()
	} else if answer.write == nil {
		answer = s.handleRead(r, &call, body)
	}
	call.Fault, call.Status = fault.name, answer.status

	s.mu.Lock()
	if !s.options.NoCallLog {
		s.reads = append(s.reads, call)
	}
	notify := s.options.OnRead
	s.mu.Unlock()
	if notify != nil {
		notify(call)
	}
	answer.write(w, r)
}

func (s *Server) handleRead(r *http.Request, call *Call, body []byte) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.authorized(r):
		return call.refuse(http.StatusUnauthorized, codeUnauthenticated, badToken)
	case s.options.RefuseReads:
		return call.refuse(http.StatusNotImplemented, codeUnimplemented, "method not implemented")
	case call.Key != "":
		if value, held := s.object(call.Resource, call.Key); held {
			return jsonReply(http.StatusOK, object{"value": value, "time": time.Now().UTC()})
		}
		return call.refuse(http.StatusNotFound, codeNotFound, "resource not found")
	}
	var query struct {
		Filters []object `json:"partialEqFilter"`
	}
	if r.Method == http.MethodPost {
		if err := decode(r, body, &query); err != nil {
			s.violate(InvalidRequest, "", err.Error())
			return call.refuse(http.StatusBadRequest, codeInvalidArgument, err.Error())
		}
	}
	ids := maps.Keys(s.jobs)
	if call.Resource == NodeConfig {
		ids = maps.Keys(s.nodes)
	}
	var found []object
	for _, id := range slices.Sorted(ids) {
		value, _ := s.object(call.Resource, id)
		if len(query.Filters) == 0 || slices.ContainsFunc(query.Filters, func(filter object) bool { return matches(value, filter) }) {
			found = append(found, value)
		}
	}
	return streamReply(found)
}

func streamReply(values []object) reply {
	return reply{http.StatusOK, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusOK)
		encoder := json.NewEncoder(w)
		for _, value := range values {
			// It fails only if the client has gone.
			_ = encoder.Encode(object{"result": object{"value": value, "time": time.Now().UTC(), "type": "INITIAL"}})
		}
	}}
}

// matches reports whether value has every field that the filter sets.
func matches(value, filter any) bool {
	fields, nested := filter.(object)
	if !nested {
		return reflect.DeepEqual(value, filter)
	}
	held, _ := value.(object)
	for name, want := range fields {
		if !matches(held[name], want) {
			return false
		}
	}
	return true
}

func (s *Server) object(resource, id string) (object, bool) {
	if resource == JobConfig {
		job, held := s.jobs[id]
		return job.object(), held
	}
	node, held := s.nodes[id]
	return node.object(), held
}

func (j Job) object() object {
	value := object{"key": object{"id": j.ID}, "name": j.Name, "location": j.Location, "state": j.State}
	if j.Type != "" {
		value["type"] = j.Type
	}
	if !j.Start.IsZero() {
		value["start_time"] = j.Start.UTC().Format(time.RFC3339Nano)
	}
	if !j.End.IsZero() {
		value["end_time"] = j.End.UTC().Format(time.RFC3339Nano)
	}
	if j.Interfaces != nil {
		value["interfaces"] = listObject(j.Interfaces)
	}
	if j.Nodes != nil {
		value["nodes"] = listObject(j.Nodes)
	}
	return value
}

func (n Node) object() object {
	nics := make([]object, len(n.Interfaces))
	for i, nic := range n.Interfaces {
		nics[i] = object{"name": nic.Name, "mac_address": nic.MAC, "ip_addresses": listObject(nic.IPs)}
	}
	return object{"key": object{"id": n.ID}, "hostname": n.Hostname, "location": n.Location, "data_interfaces": listObject(nics)}
}

// listObject gives a list in the types that a filter is decoded to, so that the two can be compared.
func listObject[T any](items []T) object {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return object{"values": values}
}
