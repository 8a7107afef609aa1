package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// transactionSize keeps a transaction under etcd's 1.5 MiB.
const transactionSize = 64

type object interface {
	metav1.Object
	runtime.Object
}

// seeder writes objects into etcd in the API server's own encoding. The API server then lists and streams them
// like any others, while its write path, at a few hundred objects a second, would take most of the run.
type seeder struct {
	etcdURL string
	created time.Time
}

func uidOf(namespace, name string) types.UID {
	return types.UID(uuid.NewSHA1(uuid.NameSpaceOID, []byte(namespace+"/"+name)).String())
}

// operation is one of an etcd transaction.
type operation struct {
	Put    *keyValue `json:"request_put,omitempty"`
	Delete *keyValue `json:"request_delete_range,omitempty"`
}

type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

func keyOf(folder string, o object) []byte {
	return []byte(path.Join("/registry", folder, o.GetNamespace(), o.GetName()))
}

// put writes the objects from first up to end, over any that have the same names.
func (s seeder) put(ctx context.Context, folder string, first, end int, build func(i int) object) error {
	return s.apply(ctx, first, end, func(i int) (operation, error) {
		o := build(i)
		o.SetUID(uidOf(o.GetNamespace(), o.GetName()))
		o.SetCreationTimestamp(metav1.NewTime(s.created))
		var encoder runtime.Encoder = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
		if _, custom := o.(*unstructured.Unstructured); custom {
			encoder = unstructured.UnstructuredJSONScheme
		}
		value, err := runtime.Encode(encoder, o)
		return operation{Put: &keyValue{keyOf(folder, o), value}}, err
	})
}

func (s seeder) delete(ctx context.Context, folder string, first, end int, build func(i int) object) error {
	return s.apply(ctx, first, end, func(i int) (operation, error) { return operation{Delete: &keyValue{Key: keyOf(folder, build(i))}}, nil })
}

func (s seeder) apply(ctx context.Context, first, end int, build func(i int) (operation, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for from := first; from < end && ctx.Err() == nil; from += transactionSize {
		group.Go(func() (err error) {
			operations := make([]operation, min(transactionSize, end-from))
			for i := range operations {
				if operations[i], err = build(from + i); err != nil {
					return err
				}
			}
			return s.transact(ctx, operations)
		})
	}
	return group.Wait()
}

func (s seeder) transact(ctx context.Context, operations []operation) error {
	body, err := json.Marshal(map[string]any{"success": operations})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.etcdURL+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd answered %s: %s", response.Status, reply)
	}
	return err
}
