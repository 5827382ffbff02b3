package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

const (
	batch    = 512
	maxWidth = 32
)

// runs decodes Parquet's mix of repeated and bit-packed numbers a batch at a time, however many a run claims.
type runs struct {
	data     []byte
	width    int // in bits
	left     int // numbers of this run that are not yet in ready
	repeated bool
	ready    []int32
	numbers  [batch]int32
	padded   [batch*maxWidth/8 + bitpack.PaddingInt32]byte
}

func (r *runs) reset(data []byte, width int) { r.data, r.width, r.left, r.ready = data, width, 0, nil }

// next returns up to most numbers, and none once the data ends or is bad.
func (r *runs) next(most int) []int32 {
	if len(r.ready) == 0 {
		r.refill()
	}
	taken := r.ready[:min(most, len(r.ready))]
	r.ready = r.ready[len(taken):]
	return taken
}

func (r *runs) refill() {
	for r.left == 0 {
		if !r.startRun() {
			return
		}
	}
	r.ready = r.numbers[:min(r.left, batch)]
	if r.left -= len(r.ready); !r.repeated {
		r.data = r.data[copy(r.padded[:], r.data[:(len(r.ready)*r.width+7)/8]):]
		bitpack.Unpack(r.ready, r.padded[:], uint(r.width))
	}
}

func (r *runs) startRun() bool {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header>>32 != 0 || r.width > maxWidth {
		return false
	}
	r.data, r.left, r.repeated = r.data[n:], int(header>>1), true
	var value [4]byte
	switch size := (r.width + 7) / 8; {
	case header&1 == 1 && r.width > 0:
		// Some writers leave out the padding of the last group of eight.
		r.left, r.repeated = min(8*r.left, 8*len(r.data)/r.width), false
		return true
	case header&1 == 1:
		r.left *= 8
	case size > len(r.data):
		r.left = 0
		return false
	default:
		r.data = r.data[copy(value[:], r.data[:size]):]
	}
	number := int32(binary.LittleEndian.Uint32(value[:]))
	for i := range r.numbers[:min(r.left, batch)] {
		r.numbers[i] = number
	}
	return true
}

// each visits count numbers in batches.
func (r *runs) each(count int, visit func([]int32) error) error {
	for count > 0 {
		numbers := r.next(count)
		if len(numbers) == 0 {
			return errFewerValues
		}
		if err := visit(numbers); err != nil {
			return err
		}
		count -= len(numbers)
	}
	return nil
}
