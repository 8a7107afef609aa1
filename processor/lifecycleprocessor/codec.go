package lifecycleprocessor

import (
	"bytes"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/golang/snappy"
)

// compactCodec stores values as CBOR under Snappy. JSON would put NICs in base64, in which those of two pods no longer
// look alike. It reuses its buffers, so the store's lock guards it.
type compactCodec struct {
	mode    cbor.UserBufferEncMode
	plain   bytes.Buffer
	scratch []byte
}

func newCompactCodec() *compactCodec {
	mode, _ := cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode() // The options are valid.
	return &compactCodec{mode: mode}
}

func (c *compactCodec) encode(value any) ([]byte, error) {
	c.plain.Reset()
	err := c.mode.MarshalToBuffer(value, &c.plain)
	c.scratch = snappy.Encode(c.scratch[:cap(c.scratch)], c.plain.Bytes())
	return slices.Clone(c.scratch), err
}

func (c *compactCodec) decode(value []byte, into any) error {
	plain, err := snappy.Decode(c.scratch[:cap(c.scratch)], value)
	if err != nil {
		return err
	}
	c.scratch = plain
	return cbor.Unmarshal(plain, into)
}
