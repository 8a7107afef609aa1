package similar

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	known := []string{"ml/llama", "ml/llama-70b-pretraining", "research/llama", "ml/bert", "leaf-7.dc1.example.com", "spine-1"}
	for typed, want := range map[string][]string{
		"ml/lama":     {"ml/llama", "research/llama"},
		"LLAMA":       {"ml/llama", "research/llama", "ml/llama-70b-pretraining"},
		"mll/bert":    {"ml/bert"},
		"leaf7":       {"leaf-7.dc1.example.com"},
		"pretraining": {"ml/llama-70b-pretraining"},
		"resnet":      nil,
		"":            nil,
	} {
		assert.Equal(t, want, Names(typed, known), typed)
	}
}

func TestNamesAreFewAndNearestFirst(t *testing.T) {
	var known []string
	for i := range 5000 {
		known = append(known, fmt.Sprint("gpu-", i))
	}
	candidates := Names("gpu4321", known)
	assert.Len(t, candidates, maxCandidates)
	assert.Equal(t, "gpu-4321", candidates[0])
}
