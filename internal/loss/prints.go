package loss

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"slices"
)

// Prints stand for files' keys, so that an account can hold thousands. An account's are sorted.
type Prints []uint64

// Print returns a key's print.
func Print(key string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key))
	return hash.Sum64()
}

// LostFiles returns the prints of the files in some losses.
func LostFiles(losses []Loss) Prints {
	var all Prints
	for _, l := range losses {
		all = append(all, l.Prints...)
	}
	return all.union(nil)
}

// AcceptedFiles returns the prints of the files whose loss a person has accepted.
func AcceptedFiles(losses []Loss) Prints {
	return LostFiles(slices.DeleteFunc(slices.Clone(losses), func(l Loss) bool { return !l.Accepted }))
}

// Has reports whether sorted prints hold a key's.
func (p Prints) Has(key string) bool {
	if len(p) == 0 {
		return false
	}
	_, found := slices.BinarySearch(p, Print(key))
	return found
}

func (p Prints) union(other Prints) Prints {
	all := slices.Concat(p, other)
	slices.Sort(all)
	return slices.Compact(all)
}

func (p Prints) without(other Prints) Prints {
	other = other.union(nil)
	return slices.DeleteFunc(slices.Clone(p), func(value uint64) bool {
		_, found := slices.BinarySearch(other, value)
		return found
	})
}

// MarshalText gives eight bytes for each print, in base64.
func (p Prints) MarshalText() ([]byte, error) {
	data, err := binary.Append(nil, binary.BigEndian, []uint64(p))
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText reverses MarshalText.
func (p *Prints) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(data)%8 != 0 {
		return errors.New("the prints of lost files are damaged")
	}
	*p = make(Prints, len(data)/8)
	_, err = binary.Decode(data, binary.BigEndian, []uint64(*p))
	return err
}
