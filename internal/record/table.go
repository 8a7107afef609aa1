package record

import (
	"encoding/binary"
	"strings"
)

// This file has the stored form of a table of texts. The NICs of one pod or node differ in few bytes, such as net1 and net2,
// so a field is stored as a change to the field above it: drop so many of its last bytes, and add these.
//
// A field is a varint and then the added bytes. The varint is their number times 16, plus the number of dropped bytes.

const (
	droppedBits = 4
	// dropAll is the number of dropped bytes that stands for all of them.
	dropAll = 1<<droppedBits - 1
)

func appendRow(packed []byte, above, row []string) []byte {
	for column, field := range row {
		packed = appendField(packed, above[column], field)
	}
	return packed
}

func appendField(packed []byte, above, field string) []byte {
	kept := 0
	for kept < len(above) && kept < len(field) && above[kept] == field[kept] {
		kept++
	}
	dropped := len(above) - kept
	// A first row drops all too, so that it reads the same whatever comes before it.
	if kept == 0 || dropped >= dropAll {
		kept, dropped = 0, dropAll
	}
	return append(binary.AppendUvarint(packed, uint64(len(field)-kept)<<droppedBits|uint64(dropped)), field[kept:]...)
}

// tableReader reads the rows of a table.
type tableReader struct {
	rest string
	// texts has the fields that had to be put together, so that each does not cost an allocation.
	texts strings.Builder
}

// next turns a row into the one below it, and is false after the last. A row that was cut short gives what is left of it.
func (r *tableReader) next(row []string) bool {
	if r.rest == "" {
		return false
	}
	for column, above := range row {
		row[column] = r.field(above)
	}
	return true
}

// nextInPlace is next for a caller that keeps few of the rows. It reuses the fields' memory.
func (r *tableReader) nextInPlace(row [][]byte) bool {
	if r.rest == "" {
		return false
	}
	for column, above := range row {
		kept, added := r.change(len(above))
		row[column] = append(above[:kept], added...)
	}
	return true
}

// nextLengths is next for just the lengths of the fields, which costs far less.
func (r *tableReader) nextLengths(row []int) bool {
	if r.rest == "" {
		return false
	}
	for column, above := range row {
		kept, added := r.change(above)
		row[column] = kept + len(added)
	}
	return true
}

// change reads a field, given the length of the one above it.
func (r *tableReader) change(above int) (kept int, added string) {
	if r.rest == "" {
		return 0, ""
	}
	header, size := uint64(r.rest[0]), 1
	if header >= 0x80 {
		if header, size = binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen32)])); size <= 0 {
			r.rest = ""
			return 0, ""
		}
	}
	end := size + int(min(header>>droppedBits, uint64(len(r.rest)-size)))
	added, r.rest = r.rest[size:end], r.rest[end:]
	if dropped := int(header & dropAll); dropped != dropAll {
		kept = max(above-dropped, 0)
	}
	return kept, added
}

func (r *tableReader) field(above string) string {
	length, added := r.change(len(above))
	kept := above[:length]
	if kept == "" {
		return added
	}
	if added == "" {
		return kept
	}
	if length := len(kept) + len(added); r.texts.Cap()-r.texts.Len() < length {
		r.texts.Reset()
		r.texts.Grow(length + 2*len(r.rest))
	}
	start := r.texts.Len()
	r.texts.WriteString(kept)
	r.texts.WriteString(added)
	return r.texts.String()[start:]
}
