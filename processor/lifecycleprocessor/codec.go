package lifecycleprocessor

import (
	"bytes"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/golang/snappy"
)

// holdingsCodec stores holdings as CBOR under Snappy. JSON would put the NICs in base64, in which those of two pods no longer
// look alike. It reuses its buffers, so the store's lock guards it.
type holdingsCodec struct {
	mode    cbor.UserBufferEncMode
	plain   bytes.Buffer
	scratch []byte
}

func newHoldingsCodec() *holdingsCodec {
	mode, _ := cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode() // The options are valid.
	return &holdingsCodec{mode: mode}
}

func (c *holdingsCodec) encode(value any) ([]byte, error) {
	c.plain.Reset()
	err := c.mode.MarshalToBuffer(value, &c.plain)
	c.scratch = snappy.Encode(c.scratch[:cap(c.scratch)], c.plain.Bytes())
	return slices.Clone(c.scratch), err
}

func (c *holdingsCodec) decode(value []byte, into any) error {
	plain, err := snappy.Decode(c.scratch[:cap(c.scratch)], value)
	if err != nil {
		return err
	}
	c.scratch = plain
	return cbor.Unmarshal(plain, into)
}
