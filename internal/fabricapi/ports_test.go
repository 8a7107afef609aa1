package fabricapi

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlanMayBeCompressed(t *testing.T) {
	const text = "node,nic,switch,port\n"
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	require.NoError(t, errors.Join(err, writer.Close()))

	plan, err := ReadPlanFile("plan.csv.gz", &packed)
	require.NoError(t, err)
	assert.Equal(t, &PlanFile{"plan.csv", []byte(text)}, plan)

	passedOn, err := ReadPlanFile(plan.Name, bytes.NewReader(plan.Content))
	require.NoError(t, err)
	assert.Equal(t, plan, passedOn)

	_, err = ReadPlanFile("plan.csv.gz", strings.NewReader(text))
	assert.ErrorContains(t, err, "cannot read the plan plan.csv: gzip")
}
