package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// readinessLifetime keeps a page that many people view from listing the nodes for each of them.
	readinessLifetime = 5 * time.Second
	readinessTimeout  = 2 * time.Second
)

// readiness is the last answer to NodesNotReady.
type readiness struct {
	mu       sync.Mutex
	asked    time.Time
	notReady []string
	err      error
}

// NodesNotReady gives their names. It asks only when a person does,
// since a watch of every node's status would cost all the time. The result must not be changed.
func (c *Client) NodesNotReady(ctx context.Context) ([]string, error) {
	r := &c.readiness
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.asked) >= readinessLifetime {
		// Others get this answer too, so the caller that leaves must not cut it short.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readinessTimeout)
		defer cancel()
		r.notReady, r.err = c.listNotReady(ctx)
		r.asked = time.Now()
	}
	return r.notReady, r.err
}

// listNotReady reads the table that `kubectl get nodes` shows, which is a small part of the objects.
func (c *Client) listNotReady(ctx context.Context) (names []string, err error) {
	body, err := c.core.RESTClient().Get().Resource("nodes").Param("resourceVersion", "0").Param("includeObject", string(metav1.IncludeNone)).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(ctx)
	var table metav1.Table
	if err := cmp.Or(err, json.Unmarshal(body, &table)); err != nil {
		return nil, err
	}
	cell := func(row metav1.TableRow, column string) (text string) {
		i := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Name == column })
		if i >= 0 && i < len(row.Cells) {
			text, _ = row.Cells[i].(string)
		}
		return text
	}
	for _, row := range table.Rows {
		if strings.HasPrefix(cell(row, "Status"), "NotReady") {
			names = append(names, cell(row, "Name"))
		}
	}
	return names, nil
}
